#include <algorithm>

#include "graph/require.hpp"
#include "layers/families.hpp"
#include "layers/shapes.hpp"

namespace lamina {
namespace {

class Flatten final : public Layer {
 public:
  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    require_axis(x.shape, 0);
    return reshape(context.graph(), x, {x.shape[0], x.size() / x.shape[0]});
  }
};

/// A `view` gives every extent, and a `reshape` those of one sample.
class Reshaping final : public Layer {
 public:
  Reshaping(Options& options, bool of_sample)
      : shape_(options.get<Shape>("shape", {.low = -1, .high = 1e12})), of_sample_(of_sample) {
    if ((of_sample && shape_.empty()) || std::ranges::count(shape_, 0) > 0 ||
        std::ranges::count(shape_, -1) > 1) {
      options.fail("shape", "\"shape\" must list extents above 0, of which one may be -1");
    }
  }

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    Shape shape = shape_;
    if (of_sample_) {
      require_axis(x.shape, 0);
      shape.insert(shape.begin(), x.shape[0]);
    }
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
      *open = 1;
      *open = std::max<Index>(x.size() / element_count(shape), 1);
    }
    return reshape(context.graph(), x, shape);
  }

 private:
  Shape shape_;
  bool of_sample_;
};

class Transpose final : public Layer {
 public:
  explicit Transpose(Options& options) {
    for (const Index axis : options.get<Shape>("order", {.low = 0, .high = 64}))
      order_.push_back(static_cast<int>(axis));
    if (!options.get_or("any_axis", false) && (order_.empty() || order_[0] != 0))
      options.fail("order", "\"order\" must start with 0, since the batch stays first");
  }

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    return transpose(context.graph(), inputs[0], order_);
  }

 private:
  std::vector<int> order_;
};

class ChannelShuffle final : public Layer {
 public:
  explicit ChannelShuffle(Options& options) : groups_(options.get<Index>("groups", extent_range)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    return channel_shuffle(context.graph(), inputs[0], groups_);
  }

 private:
  Index groups_;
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
  registry.layers.add("reshape", [](Options& options) { return std::make_unique<Reshaping>(options, true); });
  registry.layers.add("view", [](Options& options) { return std::make_unique<Reshaping>(options, false); });
  registry.layers.add("transpose", factory<Transpose>());
  registry.layers.add("channel_shuffle", factory<ChannelShuffle>());
  registry.layers.add("upsample", factory<Upsample>());
  registry.layers.add("pixel_shuffle", factory<PixelShuffle>());
}

}  // namespace lamina
