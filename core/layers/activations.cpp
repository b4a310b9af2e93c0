#include <numbers>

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

Expr clip(const Expr& x, double low, double high) { return min(max(x, low), high); }
Expr leak(const Expr& x, const Expr& slope) { return select(x > 0, x, x * slope); }
Expr hard_sigmoid(const Expr& x) { return clip(x + 3, 0, 6) / 6; }

/// x * tanh(log(1 + exp(x))), with one exponential. From 20 on, the factor rounds to 1.
Expr mish(const Expr& x) {
  const Expr growth = exp(min(x, 20));
  const Expr excess = growth * (growth + 2);
  return x * (excess / (excess + 2));
}

std::unique_ptr<Layer> make_leaky_relu(Options& options) {
  return std::make_unique<Activation>(
      [slope = options.get_or("slope", 0.01)](const Expr& x) { return leak(x, slope); });
}

std::unique_ptr<Layer> make_clip(Options& options) {
  const double low = options.get_or("min", -std::numeric_limits<double>::infinity());
  const double high = options.get_or("max", std::numeric_limits<double>::infinity());
  if (!options.has("min") && !options.has("max"))
    options.fail("min", "it needs a \"min\", a \"max\" or both");
  if (low > high) options.fail("min", "\"min\" must not be above \"max\"");
  return std::make_unique<Activation>([=](const Expr& x) { return clip(x, low, high); });
}

std::unique_ptr<Layer> make_gelu(Options& options) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const bool exact = options.choice("approximate", {"none", "tanh"}, "none") == "none";
  return std::make_unique<Activation>([exact](const Expr& x) {
    return x * 0.5 *
           (1 + (exact ? erf(x * (1 / sqrt2)) : tanh((x + x * x * x * 0.044715) * (sqrt2 * inv_sqrtpi))));
  });
}

class Prelu final : public Layer {
 public:
  explicit Prelu(Options& options)
      : per_channel_(options.get_or("per_channel", false)), slope_(options.get_or("slope", 0.25)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const Value slopes = context.parameter("weight", {per_channel_ ? channels_of(x) : 1},
                                           Initializer::constant(static_cast<float>(slope_)));
    return map(context.graph(), leak(x, along_channels(context.graph(), slopes, x)));
  }

 private:
  bool per_channel_;
  double slope_;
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

class LogSoftmax final : public Layer {
 public:
  explicit LogSoftmax(Options& options) : axis_(options) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    const Value& x = inputs[0];
    const int axis = axis_.of(x);
    const Expr shifted = x - reduce(graph, Reducer::max, x, {axis});
    return map(graph, shifted - map(graph, log(reduce(graph, Reducer::sum, exp(shifted), {axis}))));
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
  registry.layers.add("relu6", activation([](const Expr& x) { return clip(x, 0, 6); }));
  registry.layers.add("leaky_relu", make_leaky_relu);
  registry.layers.add("prelu", factory<Prelu>());
  registry.layers.add("clip", make_clip);
  registry.layers.add("gelu", make_gelu);
  registry.layers.add("mish", activation(mish));
  registry.layers.add("hard_sigmoid", activation(hard_sigmoid));
  registry.layers.add("hard_swish", activation([](const Expr& x) { return x * hard_sigmoid(x); }));
  registry.layers.add("sigmoid", activation([](const Expr& x) { return sigmoid(x); }));
  registry.layers.add("silu", activation([](const Expr& x) { return x * sigmoid(x); }));
  registry.layers.add("tanh", activation([](const Expr& x) { return tanh(x); }));
  registry.layers.add("softmax", factory<Softmax>());
  registry.layers.add("log_softmax", factory<LogSoftmax>());
}

}  // namespace lamina
