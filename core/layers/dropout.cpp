#include "layers/families.hpp"

namespace lamina {
namespace {

class Dropout final : public Layer {
 public:
  explicit Dropout(Options& options) : rate_(options.get_or("rate", 0.5, zero_to_below_one)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    if (context.mode() == Mode::inference || rate_ == 0) return x;
    return map(context.graph(), x * select(context.noise(x.shape) < rate_, 0, 1 / (1 - rate_)));
  }

 private:
  double rate_;
};

}  // namespace

void register_dropout(Registry& registry) { registry.layers.add("dropout", factory<Dropout>()); }

}  // namespace lamina
