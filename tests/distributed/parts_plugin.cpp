// A third party's parts, which meet the ranks in ways that the core's own do not.

#include <lamina/layer.hpp>
#include <lamina/optimizer.hpp>
#include <lamina/plugin.hpp>

namespace lamina::test {
namespace {

/// Takes half of the batch's mean from each sample. It has no gradient of its own.
class Centre final : public Layer {
 public:
  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    if (context.mode() == Mode::inference) return x;
    Graph& graph = context.graph();
    const Peers peers = context.peers();
    const Value total = peers.sum(graph, {reduce(graph, Reducer::sum, x, {0})})[0];
    return map(graph, x - total / static_cast<double>(2 * peers.whole(x.shape[0])));
  }
};

/// Steps by a fixed length, so it needs the whole of each gradient.
class Normalised final : public Optimizer {
 public:
  void emit(const Update& update) const override {
    Graph& graph = update.graph;
    const Expr length = sqrt(sum_all(graph, update.gradient * update.gradient)) + 1e-9;
    graph.assign(update.weight, map(graph, update.weight - update.learning_rate * update.gradient / length));
  }
};

void register_with(Registry& registry) {
  registry.layers.add("centre", factory<Centre>());
  registry.optimizers.add("normalised", factory<Normalised>());
}

}  // namespace
}  // namespace lamina::test

LAMINA_PLUGIN("parts", lamina::test::register_with)
