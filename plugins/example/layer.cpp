// A new layer. It only emits ops, so it trains on every backend, and its gradient follows from them.

#include <lamina/layer.hpp>

#include "example.hpp"

namespace example {
namespace {

using namespace lamina;

/// Global response normalisation: each channel is weighed by its energy against that of the others.
class ResponseNorm final : public Layer {
 public:
  explicit ResponseNorm(Options& options) : epsilon_(options.get_or("epsilon", 1e-6, positive)) {}

  [[nodiscard]] Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    if (x.rank() != 4) throw Error(Fault::usage, "it needs pictures, but got " + shape_text(x.shape));
    Graph& graph = context.graph();
    const Index channels = x.shape[1];
    // Both start at zero, where the layer changes nothing.
    const Value weight = context.parameter("weight", {channels, 1, 1}, Initializer::constant(0));
    const Value bias = context.parameter("bias", {channels, 1, 1}, Initializer::constant(0));

    const Value norm = map(graph, sqrt(reduce(graph, Reducer::sum, x * x, {2, 3}) + epsilon_));
    const Value mean = reduce(graph, Reducer::sum, norm / static_cast<double>(channels), {1});
    const Value gain = map(graph, 1 + weight * norm / mean);
    return map(graph, x * gain + bias);
  }

 private:
  double epsilon_;
};

}  // namespace

void register_layer(Registry& registry) { registry.layers.add("response_norm", factory<ResponseNorm>()); }

}  // namespace example
