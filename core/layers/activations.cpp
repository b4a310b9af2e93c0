#include "layers/families.hpp"
#include "layers/shapes.hpp"

namespace lamina {
namespace {

class Activation final : public Layer {
 public:
  explicit Activation(std::function<Expr(const Expr&)> formula) : formula_(std::move(formula)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    return map(context.graph(), formula_(inputs[0]), inputs[0].shape);
  }

 private:
  std::function<Expr(const Expr&)> formula_;
};

class Softmax final : public Layer {
 public:
  explicit Softmax(Options& options) : axis_(options) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    const Value& x = inputs[0];
    const int axis = axis_.of(x);
    const Expr weight = exp(x - reduce(graph, Reducer::max, x, {axis}));
    Value y = map(graph, weight / reduce(graph, Reducer::sum, weight, {axis}));
    // The maximum only guards against overflow, so no gradient has to pass through it.
    graph.custom_gradients[y.id] = {
        {x}, [y, axis](Graph& backward, const Value& dy) {
          return std::vector{map(backward, y * (dy - reduce(backward, Reducer::sum, dy * y, {axis})))};
        }};
    return y;
  }

 private:
  AxisOption axis_;
};

}  // namespace

Factory<Layer> activation(std::function<Expr(const Expr&)> formula) {
  return [formula = std::move(formula)](Options&) { return std::make_unique<Activation>(formula); };
}

void register_activations(Registry& registry) {
  registry.layers.add("relu", activation([](const Expr& x) { return max(x, 0); }));
  registry.layers.add("sigmoid", activation([](const Expr& x) { return sigmoid(x); }));
  registry.layers.add("silu", activation([](const Expr& x) { return x * sigmoid(x); }));
  registry.layers.add("tanh", activation([](const Expr& x) { return tanh(x); }));
  registry.layers.add("softmax", factory<Softmax>());
}

}  // namespace lamina
