#include <algorithm>
#include <cmath>

#include "graph/require.hpp"
#include "layers/families.hpp"
#include "layers/shapes.hpp"

namespace lamina {
namespace {

/// Output o of `outputs` samples its axis at o * step + offset.
struct Sampling {
  Index outputs = 0;
  double scale = 1;
  double step = 1;
  double offset = 0;
};

/// Resizing in every manner that ONNX describes. `upsample` is its common case.
class Resize final : public Layer {
 public:
  explicit Resize(Options& options)
      : axes_(options.find<Shape>("axes", axis_range)),
        size_(options.get_or<Shape>("size", {}, extent_range)),
        scale_(options.get_or<std::vector<double>>("scale", {}, positive)),
        mode_(options.choice("mode", {"nearest", "linear", "cubic"}, "nearest")),
        coordinates_(options.choice("coordinates",
                                    {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                     "align_corners", "asymmetric", "tf_half_pixel_for_nn"},
                                    "half_pixel")),
        rounding_(options.choice("rounding", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"},
                                 "round_prefer_floor")),
        cubic_a_(options.get_or("cubic_a", -0.75)),
        antialias_(options.get_or("antialias", false) && mode_ != "nearest"),
        exclude_outside_(options.get_or("exclude_outside", false)) {
    if (size_.empty() && scale_.empty()) options.fail("size", "it needs a \"size\" or a \"scale\"");
  }

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Value x = inputs[0];
    std::vector<int> axes = axes_ ? axes_of(*axes_, x) : axes_from(2, x);
    std::vector<Sampling> samplings;
    samplings.reserve(x.shape.size());
    for (const Index extent : x.shape) samplings.push_back({.outputs = extent});
    for (const std::size_t count : {size_.size(), scale_.size()}) {
      require(count <= 1 || count == axes.size(), "it has {} extents or scales for {} axes", count,
              axes.size());
    }
    for (std::size_t i = 0; i < axes.size(); ++i) samplings[axes[i]] = sampling(x.shape[axes[i]], i);
    std::erase_if(axes, [&](int axis) {
      return samplings[axis].outputs == x.shape[axis] && samplings[axis].scale == 1 &&
             coordinates_ != "tf_half_pixel_for_nn";
    });
    if (axes.empty()) return x;

    const bool spatial = x.rank() >= 3 && x.rank() <= 5 && std::ranges::count(axes, 0) == 0 &&
                         std::ranges::count(axes, 1) == 0;
    if (spatial && mode_ != "cubic" && !antialias_) return resampled(context.graph(), x, samplings);
    for (const int axis : axes) x = filtered(context.graph(), x, axis, samplings[axis]);
    return x;
  }

 private:
  [[nodiscard]] Sampling sampling(Index extent, std::size_t place) const {
    const auto at = [&](const auto& values) { return static_cast<double>(values[place % values.size()]); };
    const auto inputs = static_cast<double>(extent);
    // ONNX multiplies in single precision, where 10 * 0.7 is 7.
    const double outputs =
        size_.empty() ? std::floor(static_cast<float>(inputs) * static_cast<float>(at(scale_))) : at(size_);
    require(outputs >= extent_range.low && outputs <= extent_range.high,
            "it would make {} positions of an axis of {}", outputs, extent);
    const double scale = scale_.empty() ? outputs / inputs : at(scale_);
    Sampling result{static_cast<Index>(outputs), scale, 1 / scale, 0.5 / scale - 0.5};
    if (coordinates_ == "align_corners") result.step = outputs > 1 ? (inputs - 1) / (outputs - 1) : 0;
    if (coordinates_ == "half_pixel_symmetric") result.offset += (inputs - outputs / scale) / 2;
    if (coordinates_ == "tf_half_pixel_for_nn") result.offset += 0.5;
    if (coordinates_ == "align_corners" || coordinates_ == "asymmetric" ||
        (coordinates_ == "pytorch_half_pixel" && outputs == 1)) {
      result.offset = 0;
    }
    return mode_ == "nearest" ? for_floor(result) : result;
  }

  /// Makes every rounding a floor. A place that should be exactly whole, or half, must not fall on the wrong
  /// side through an inexact step: a scale in a file has only single precision.
  [[nodiscard]] Sampling for_floor(Sampling sampling) const {
    const double side = rounding_ == "floor" || rounding_ == "round_prefer_ceil" ? 1 : -1;
    const double slack = side * (scale_.empty() ? 1e-12 : 1e-7);
    if (rounding_ != "floor") sampling.offset += rounding_ == "ceil" ? 1 : 0.5;
    sampling.offset += slack * (1 + sampling.step);
    sampling.step *= 1 + slack;
    return sampling;
  }

  Value resampled(Graph& graph, const Value& x, std::span<const Sampling> samplings) const {
    Resample op{.interpolation = mode_ == "linear" ? Interpolation::linear : Interpolation::floor};
    Shape extents;
    for (const Sampling& along : samplings.subspan(2)) {
      op.scale.push_back(along.step);
      op.offset.push_back(along.offset);
      extents.push_back(along.outputs);
    }
    return resample(graph, x, op, extents);
  }

  [[nodiscard]] double filter(double distance) const {
    if (mode_ == "nearest") return 1;
    if (mode_ == "linear") return std::max(1 - distance, 0.0);
    if (distance <= 1) return ((cubic_a_ + 2) * distance - (cubic_a_ + 3)) * distance * distance + 1;
    return distance < 2 ? cubic_a_ * (((distance - 5) * distance + 8) * distance - 4) : 0;
  }

  /// Gathers each output's taps along a new axis, and sums them with their weights.
  Value filtered(Graph& graph, const Value& x, int axis, const Sampling& along) const {
    const double shrink = antialias_ ? std::min(along.scale, 1.0) : 1;
    const double reach = std::ceil((mode_ == "cubic" ? 2 : 1) / shrink);
    require(reach * static_cast<double>(along.outputs) <= extent_range.high, "its filter has too many taps");
    const Index taps = mode_ == "nearest" ? 1 : 2 * static_cast<Index>(reach);
    HostTensor positions = HostTensor::zeros({along.outputs, taps}, DType::i32);
    Shape table = positions.shape;
    table.resize(x.rank() - axis + 1, 1);
    HostTensor weights = HostTensor::zeros(table);
    for (Index output = 0; output < along.outputs; ++output) {
      const double place = static_cast<double>(output) * along.step + along.offset;
      const std::span<float> own = weights.values().subspan(output * taps, taps);
      double total = 0;
      for (Index tap = 0; tap < taps; ++tap) {
        const double position = std::floor(place) - reach + 1 + static_cast<double>(tap);
        const double inside = std::clamp(position, 0.0, static_cast<double>(x.shape[axis] - 1));
        const bool counts = !exclude_outside_ || inside == position || taps == 1;
        positions.set(output * taps + tap, inside);
        own[tap] = counts ? static_cast<float>(filter(std::abs(position - place) * shrink)) : 0;
        total += own[tap];
      }
      for (float& weight : own) weight = static_cast<float>(weight / total);
    }
    const Value gathered = gather(graph, x, graph.constant(std::move(positions)), axis);
    Shape shape = x.shape;
    shape[axis] = along.outputs;
    return reshape(
        graph, reduce(graph, Reducer::sum, gathered * graph.constant(std::move(weights)), {axis + 1}), shape);
  }

  std::optional<Shape> axes_;
  Shape size_;
  std::vector<double> scale_;
  std::string mode_;
  std::string coordinates_;
  std::string rounding_;
  double cubic_a_;
  bool antialias_;
  bool exclude_outside_;
};

}  // namespace

void register_resize(Registry& registry) { registry.layers.add("resize", factory<Resize>()); }

}  // namespace lamina
