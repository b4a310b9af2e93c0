#include <cmath>

#include <fmt/core.h>

#include "layers/families.hpp"
#include "layers/shapes.hpp"
#include "layers/window.hpp"

namespace lamina {
namespace {

Value add_bias(LayerContext& context, const Value& y, const Initializer& initializer) {
  const Value bias = context.parameter("bias", {y.shape[1]}, initializer);
  return map(context.graph(), y + along_channels(context.graph(), bias, y));
}

class Convolution final : public Layer {
 public:
  explicit Convolution(Options& options)
      : channels_(options.get<Index>("channels", extent_range)),
        window_(options, WindowOptions::DefaultStride::one),
        groups_(options.get_or<Index>("groups", 1, extent_range)),
        bias_(options.get_or("bias", true)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const Window window = window_.over(x);
    if (x.shape[1] % groups_ != 0 || channels_ % groups_ != 0) {
      throw Error(Fault::usage, fmt::format("{} groups must divide both its {} input and {} output channels",
                                            groups_, x.shape[1], channels_));
    }
    Shape shape = window.kernel;
    shape.insert(shape.begin(), {channels_, x.shape[1] / groups_});
    const auto initializer = Initializer::fan_in(element_count(shape) / channels_);
    const Value y =
        conv(context.graph(), x, context.parameter("weight", shape, initializer), {window, groups_});
    return bias_ ? add_bias(context, y, initializer) : y;
  }

 private:
  Index channels_;
  WindowOptions window_;
  Index groups_;
  bool bias_;
};

class Dense final : public Layer {
 public:
  explicit Dense(Options& options)
      : units_(options.get<Index>("units", extent_range)), bias_(options.get_or("bias", true)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    if (x.rank() != 2) {
      throw Error(Fault::usage,
                  fmt::format("its input is {}; put a flatten layer before it", shape_text(x.shape)));
    }
    const auto initializer = Initializer::fan_in(x.shape[1]);
    const Value weight = context.parameter("weight", {units_, x.shape[1]}, initializer);
    const Value y = matmul(context.graph(), x, weight, {.transpose_b = true});
    return bias_ ? add_bias(context, y, initializer) : y;
  }

 private:
  Index units_;
  bool bias_;
};

}  // namespace

Initializer Initializer::fan_in(Index inputs) {
  return {.spread = static_cast<float>(1 / std::sqrt(static_cast<double>(inputs)))};
}

void register_linear_layers(Registry& registry) {
  registry.layers.add("conv", factory<Convolution>());
  registry.layers.add("dense", factory<Dense>());
}

}  // namespace lamina
