#include "layers/families.hpp"
#include "layers/shapes.hpp"

namespace lamina {
namespace {

class Flatten final : public Layer {
 public:
  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    return reshape(context.graph(), x, {x.shape[0], x.size() / x.shape[0]});
  }
};

constexpr Range scale_range{.low = 1, .high = 1024};

class Upsample final : public Layer {
 public:
  explicit Upsample(Options& options)
      : scale_(options.get_or("scale", Shape{2}, scale_range)),
        nearest_(options.choice("mode", {"nearest", "linear", "bilinear", "trilinear"}, "nearest") ==
                 "nearest") {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    Resample sampling{.interpolation = nearest_ ? Interpolation::floor : Interpolation::linear};
    Shape extents;
    for (const Index factor : for_each_axis(scale_, spatial_axes(x), "scale")) {
      // Each output samples at its centre, which also keeps `floor` clear of rounding errors.
      const double step = 1 / static_cast<double>(factor);
      sampling.scale.push_back(step);
      sampling.offset.push_back(step / 2 - (nearest_ ? 0 : 0.5));
      extents.push_back(x.shape[2 + extents.size()] * factor);
    }
    return resample(context.graph(), x, sampling, extents);
  }

 private:
  Shape scale_;
  bool nearest_;
};

class PixelShuffle final : public Layer {
 public:
  explicit PixelShuffle(Options& options) : scale_(options.get_or<Index>("scale", 2, scale_range)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    return pixel_shuffle(context.graph(), inputs[0], scale_);
  }

 private:
  Index scale_;
};

}  // namespace

void register_reshaping_layers(Registry& registry) {
  registry.layers.add("flatten", factory<Flatten>());
  registry.layers.add("upsample", factory<Upsample>());
  registry.layers.add("pixel_shuffle", factory<PixelShuffle>());
}

}  // namespace lamina
