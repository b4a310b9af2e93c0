#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/require.hpp"
#include "layers/families.hpp"
#include "layers/shapes.hpp"
#include "layers/window.hpp"

namespace lamina {
namespace {

Value add_bias(LayerContext& context, const Value& y, const Initializer& initializer) {
  const Value bias = context.parameter("bias", {y.shape[1]}, initializer);
  return map(context.graph(), y + along_channels(context.graph(), bias, y));
}

/// What a convolution and its transpose have in common.
class Filtering : public Layer {
 public:
  explicit Filtering(Options& options)
      : channels_(options.get<Index>("channels", extent_range)),
        window_(options, WindowOptions::DefaultStride::one),
        groups_(options.get_or<Index>("groups", 1, extent_range)),
        bias_(options.get_or("bias", true)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const final {
    const Value& x = inputs[0];
    const Conv op{window_.over(x), groups_};
    if (x.shape[1] % groups_ != 0 || channels_ % groups_ != 0) {
      throw Error(Fault::usage, fmt::format("{} groups must divide both its {} input and {} output channels",
                                            groups_, x.shape[1], channels_));
    }
    const auto [filters, channels] = weight_axes(x.shape[1], channels_);
    Shape shape = op.window.kernel;
    shape.insert(shape.begin(), {filters, channels / groups_});
    const auto initializer = Initializer::fan_in(element_count(shape) / filters);
    const Value y = apply(context.graph(), x, context.parameter("weight", shape, initializer), op);
    return bias_ ? add_bias(context, y, initializer) : y;
  }

 protected:
  [[nodiscard]] bool pads_same() const { return window_.same(); }
  [[nodiscard]] bool pads_to_fit() const { return window_.fits_input(); }

 private:
  /// The weight's first two axes, before the second is cut into groups.
  [[nodiscard]] virtual std::pair<Index, Index> weight_axes(Index inputs, Index outputs) const = 0;
  virtual Value apply(Graph& graph, const Value& x, const Value& weight, const Conv& op) const = 0;

  Index channels_;
  WindowOptions window_;
  Index groups_;
  bool bias_;
};

class Convolution final : public Filtering {
 public:
  using Filtering::Filtering;

 private:
  [[nodiscard]] std::pair<Index, Index> weight_axes(Index inputs, Index outputs) const override {
    return {outputs, inputs};
  }

  Value apply(Graph& graph, const Value& x, const Value& weight, const Conv& op) const override {
    return conv(graph, x, weight, op);
  }
};

/// Backends run each phase of a transposed convolution's strides on its own.
constexpr Index most_phases = 4096;

class TransposedConvolution final : public Filtering {
 public:
  explicit TransposedConvolution(Options& options)
      : Filtering(options), output_padding_(options.find<Shape>("output_padding", padding_range)) {}

 private:
  [[nodiscard]] std::pair<Index, Index> weight_axes(Index inputs, Index outputs) const override {
    return {inputs, outputs};
  }

  Value apply(Graph& graph, const Value& x, const Value& weight, const Conv& op) const override {
    const Window& window = op.window;
    require(!pads_to_fit(), "same_upper and same_lower are not for transposed convolutions");
    if (element_count(window.stride) > most_phases) {
      throw Error(Fault::usage, fmt::format("its strides may multiply to at most {}", most_phases));
    }
    Shape extra = for_each_axis(output_padding_.value_or(Shape{0}), spatial_axes(x), "output_padding");
    if (pads_same() && !output_padding_) {
      std::ranges::transform(window.stride, extra.begin(), [](Index stride) { return stride - 1; });
    }
    Shape shape = {x.shape[0], weight.shape[1] * op.groups};
    for (std::size_t axis = 0; axis < extra.size(); ++axis) {
      if (extra[axis] >= window.stride[axis])
        throw Error(Fault::usage, "\"output_padding\" must be less than the stride");
      const Index reach = (x.shape[axis + 2] - 1) * window.stride[axis] +
                          (window.kernel[axis] - 1) * window.dilation[axis] + 1;
      shape.push_back(reach + extra[axis] - window.pad_before[axis] - window.pad_after[axis]);
      if (shape.back() < 1) throw Error(Fault::usage, "the padding leaves nothing of its output");
    }
    return conv_input_grad(graph, x, weight, op, shape);
  }

  std::optional<Shape> output_padding_;
};

class Dense final : public Layer {
 public:
  explicit Dense(Options& options)
      : units_(options.get<Index>("units", extent_range)),
        bias_(options.get_or("bias", true)),
        last_axis_(options.get_or("last_axis", false)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    require(last_axis_ ? x.rank() > 0 : x.rank() == 2, "its input is {}; put a flatten layer before it",
            shape_text(x.shape));
    Graph& graph = context.graph();
    Shape shape = x.shape;
    const Index features = std::exchange(shape.back(), units_);
    const auto initializer = Initializer::fan_in(features);
    const Value weight = context.parameter("weight", {units_, features}, initializer);
    const Value rows = reshape(graph, x, {x.size() / features, features});
    const Value y = reshape(graph, matmul(graph, rows, weight, {.transpose_b = true}), shape);
    if (!last_axis_) return bias_ ? add_bias(context, y, initializer) : y;
    return bias_ ? map(graph, y + context.parameter("bias", {units_}, initializer)) : y;
  }

 private:
  Index units_;
  bool bias_;
  bool last_axis_;
};

}  // namespace

Initializer Initializer::fan_in(Index inputs) {
  return {.spread = static_cast<float>(1 / std::sqrt(static_cast<double>(inputs)))};
}

void register_linear_layers(Registry& registry) {
  registry.layers.add("conv", factory<Convolution>());
  registry.layers.add("conv_transpose", factory<TransposedConvolution>());
  registry.layers.add("dense", factory<Dense>());
}

}  // namespace lamina
