#include "layers/families.hpp"
#include "layers/shapes.hpp"
#include "layers/window.hpp"

namespace lamina {
namespace {

template <PoolKind kind>
class Pooling final : public Layer {
 public:
  explicit Pooling(Options& options)
      : window_(options, WindowOptions::DefaultStride::kernel),
        ceil_mode_(options.get_or("ceil_mode", false)),
        count_padding_(kind == PoolKind::max || options.get_or("count_include_pad", true)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    return pool(context.graph(), x,
                {.kind = kind, .window = window_.over(x), .count_padding = count_padding_}, ceil_mode_);
  }

 private:
  WindowOptions window_;
  bool ceil_mode_;
  bool count_padding_;
};

/// A reduction rather than a pool, so that it and its gradient fuse with the maps around them.
class GlobalAveragePooling final : public Layer {
 public:
  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const auto positions = static_cast<double>(element_count(std::span(x.shape).last(spatial_axes(x))));
    return map(context.graph(), reduce(context.graph(), Reducer::sum, x, axes_from(2, x)) / positions);
  }
};

}  // namespace

void register_pooling_layers(Registry& registry) {
  registry.layers.add("max_pool", factory<Pooling<PoolKind::max>>());
  registry.layers.add("avg_pool", factory<Pooling<PoolKind::average>>());
  registry.layers.add("global_avg_pool", factory<GlobalAveragePooling>());
}

}  // namespace lamina
