#include <lamina/layer.hpp>

#include "graph/flat.hpp"

namespace lamina {
namespace {

Value summed(Graph& graph, const Value& x, const Peers& peers) {
  const Value own = peers.idle ? muted(graph, x) : x;
  return wait_collective(graph, start_collective(graph, own, {.group = peers.group}, peers.ranks));
}

}  // namespace

std::vector<Value> Peers::sum(Graph& graph, const std::vector<Value>& parts) const {
  if (ranks == 1) return parts;
  const Value own = flat_concat(graph, parts);
  const Value total = summed(graph, own, *this);
  graph.custom_gradients[total.id] = {{own}, [peers = *this](Graph& backward, const Value& dy) {
                                        return std::vector{summed(backward, dy, peers)};
                                      }};
  return flat_split(graph, total, parts);
}

}  // namespace lamina
