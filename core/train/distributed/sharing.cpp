#include "train/distributed/sharing.hpp"

#include "graph/flat.hpp"

namespace lamina {

Peers Sharing::peers() const {
  // What an idle rank finds alone is thrown away, so no layer should refuse it for its one sample.
  if (!pools_statistics()) return {.samples = is_idle() ? 2 : 1};
  return {.ranks = seat.group_size(),
          .group = channel::statistics,
          .held = seat.held_rows(samples).count,
          .samples = seat.group_rows(samples),
          .idle = is_idle()};
}

Value Sharing::own_part(Graph& graph, const Value& loss, const std::optional<Value>& weight) const {
  if (seat.ranks == 1) return loss;
  const double usual_group_rows = static_cast<double>(samples * seat.group_size()) / seat.ranks;
  Expr share = static_cast<double>(seat.rows(samples).count) / usual_group_rows;
  if (weight) {
    const Peers group{.ranks = seat.group_size(), .group = channel::statistics, .idle = is_idle()};
    share = *weight / group.sum(graph, {*weight})[0] *
            (static_cast<double>(seat.group_rows(samples)) / usual_group_rows);
  }
  const Value part = map(graph, loss * share);
  return is_idle() ? muted(graph, part) : part;
}

}  // namespace lamina
