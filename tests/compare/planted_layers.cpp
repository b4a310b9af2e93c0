#include <lamina/layer.hpp>
#include <lamina/loss.hpp>

#include "planted.hpp"

namespace lamina::test {
namespace {

/// gain * max(x, 0)^3, with its gradient written by hand.
class Cube final : public Layer {
 public:
  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const Value gain = context.parameter("gain", {}, Initializer::constant(1));
    const Expr kept = max(x, 0);
    Value y = map(context.graph(), gain * kept * kept * kept);
    context.graph().custom_gradients[y.id] = {
        {x, gain}, [=](Graph& graph, const Value& dy) -> std::vector<Value> {
          // This fault cannot be seen while the gain is at its initial 1.
          const Expr factor = is_planted("layer_gradient") ? Expr(1) : Expr(gain);
          return {map(graph, dy * factor * 3 * kept * kept), sum_all(graph, dy * kept * kept * kept)};
        }};
    return y;
  }
};

/// It has an option without a default, and is defined only for positive inputs.
class ScaledLog final : public Layer {
 public:
  explicit ScaledLog(Options& options) : scale_(options.get<double>("scale")) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    return map(context.graph(), scale_ * log(inputs[0]));
  }

 private:
  double scale_;
};

class Quartic final : public Loss {
 public:
  [[nodiscard]] Value emit(Graph& graph, const Value& prediction, const Value& target) const override {
    const Expr miss = prediction - target;
    const auto count = static_cast<double>(prediction.size());
    Value loss = map(graph, sum_all(graph, miss * miss * miss * miss) / count);
    graph.custom_gradients[loss.id] = {{prediction},
                                       [=](Graph& later, const Value& dy) -> std::vector<Value> {
                                         const double power = is_planted("loss_gradient") ? 3.8 : 4;
                                         return {map(later, dy * power * miss * miss * miss / count)};
                                       }};
    return loss;
  }
};

}  // namespace

void register_planted_layers(Registry& registry) {
  registry.layers.add("cube", factory<Cube>());
  registry.layers.add("scaled_log", factory<ScaledLog>());
  registry.losses.add("quartic", factory<Quartic>());
}

}  // namespace lamina::test
