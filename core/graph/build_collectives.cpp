#include <lamina/builder.hpp>

#include "graph/require.hpp"

namespace lamina {

PendingCollective start_collective(Graph& graph, const Value& x, const CollectiveStart& start, int ranks) {
  require(start.root >= 0 && start.root < ranks, "there is no rank {} among {}", start.root, ranks);
  Shape shape = x.shape;
  if (start.kind != Collective::all_reduce && start.kind != Collective::broadcast) {
    require_axis(shape, 0);
    require(start.kind == Collective::all_gather || shape[0] % ranks == 0,
            "{} rows do not divide among {} ranks", shape[0], ranks);
    if (start.kind == Collective::all_gather) shape[0] *= ranks;
    if (start.kind == Collective::reduce_scatter) shape[0] /= ranks;
  }
  return {graph.add(start, {x}, {}, DType::u8), std::move(shape), x.dtype};
}

Value wait_collective(Graph& graph, const PendingCollective& pending) {
  return graph.add(CollectiveWait{}, {pending.ticket}, pending.shape, pending.dtype);
}

}  // namespace lamina
