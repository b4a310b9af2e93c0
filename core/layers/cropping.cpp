#include <algorithm>

#include "graph/require.hpp"
#include "layers/families.hpp"
#include "layers/shapes.hpp"

// Layers that take from an axis, or add to it.

namespace lamina {
namespace {

/// As Python slices a list.
class Slice final : public Layer {
 public:
  explicit Slice(Options& options)
      : axis_(options),
        start_(options.find<Index>("start")),
        stop_(options.find<Index>("stop")),
        step_(options.get_or<Index>("step", 1, {.low = -extent_range.high, .high = extent_range.high})) {
    if (step_ == 0) options.fail("step", "\"step\" must not be 0");
  }

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const int axis = axis_.of(x);
    const Index extent = x.shape[axis];
    const auto [first, count] = python_slice(extent, start_, stop_, step_);
    require(count > 0, "it takes nothing from an axis of {}", extent);
    return slice(context.graph(), x, axis, first, count, step_);
  }

 private:
  AxisOption axis_;
  std::optional<Index> start_;
  std::optional<Index> stop_;
  Index step_;
};

/// No other option may be infinite, but padding before a maximum is.
double fill_value(Options& options) {
  const Setting* value = options.raw("value");
  if (value != nullptr && value->text == "-inf") return -std::numeric_limits<double>::infinity();
  return options.get_or("value", 0.0);
}

class Pad final : public Layer {
 public:
  explicit Pad(Options& options)
      : axes_(options.find<Shape>("axes", axis_range)),
        padding_(options.get<Shape>("padding", padding_range)),
        mode_(options.choice("mode", {"constant", "reflect", "replicate", "circular"}, "constant")),
        value_(mode_ == "constant" ? fill_value(options) : 0) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Value x = inputs[0];
    const std::vector<int> axes = axes_ ? axes_of(*axes_, x) : axes_from(2, x);
    const auto sides = padding_sides(padding_, axes_ ? axes.size() : spatial_axes(x));
    Shape before(x.shape.size());
    Shape after(x.shape.size());
    for (std::size_t i = 0; i < axes.size(); ++i) {
      before[axes[i]] = sides.first[i];
      after[axes[i]] = sides.second[i];
    }
    if (mode_ == "constant") return pad(context.graph(), x, before, after, static_cast<float>(value_));
    for (const int axis : axes) {
      if (before[axis] + after[axis] == 0) continue;
      x = gather(context.graph(), x,
                 context.graph().constant(sources(x.shape[axis], before[axis], after[axis])), axis);
    }
    return x;
  }

 private:
  /// The position that each of a padded axis's positions repeats.
  [[nodiscard]] HostTensor sources(Index extent, Index before, Index after) const {
    const bool reflects = mode_ == "reflect";
    if (reflects && std::max(before, after) >= extent) {
      throw Error(Fault::usage,
                  fmt::format("an axis of {} can reflect at most {} positions", extent, extent - 1));
    }
    HostTensor positions = HostTensor::zeros({before + extent + after}, DType::i32);
    for (Index position = -before; position < extent + after; ++position) {
      const Index edge = std::clamp<Index>(position, 0, extent - 1);
      Index source = reflects ? 2 * edge - position : edge;
      if (mode_ == "circular") source = (position % extent + extent) % extent;
      positions.set(before + position, static_cast<double>(source));
    }
    return positions;
  }

  std::optional<Shape> axes_;
  Shape padding_;
  std::string mode_;
  double value_;
};

}  // namespace

void register_cropping_layers(Registry& registry) {
  registry.layers.add("slice", factory<Slice>());
  registry.layers.add("pad", factory<Pad>());
}

}  // namespace lamina
