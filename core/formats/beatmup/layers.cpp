#include "formats/beatmup/layers.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "layers/shapes.hpp"

namespace lamina::beatmup {
namespace {

Expr clamp(const Expr& x, double low, double high) { return min(max(x, low), high); }

Expr sigmoid_like(const Expr& x) {
  const Expr gentle = x * 0.05;
  return clamp(gentle + 0.5 + clamp(x * 0.1, -0.05, 0.05) + clamp(gentle, -0.125, 0.125), 0, 1);
}

/// Takes every `step`th block of four channels, from the first block, then from the second, and so on.
class BlockShuffle final : public Layer {
 public:
  explicit BlockShuffle(Options& options) : step_(options.get<Index>("step", extent_range)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    constexpr Index block = 4;
    const Value& x = inputs[0];
    const Index channels = x.shape[1];
    if (channels % (block * step_) != 0) {
      throw Error(Fault::usage,
                  fmt::format("a step of {} blocks does not divide {} channels", step_, channels));
    }
    const Index rounds = channels / (block * step_);
    if (rounds == 1 || step_ == 1) return x;
    Graph& graph = context.graph();
    const Value blocks =
        reshape(graph, x, {x.shape[0], rounds, step_, x.size() / (x.shape[0] * rounds * step_)});
    return reshape(graph, transpose(graph, blocks, {0, 2, 1, 3}), x.shape);
  }

 private:
  Index step_;
};

/// Pads with as few zeros as a window needs to give ceil(size / stride) positions, as TensorFlow's SAME does.
class SamePad final : public Layer {
 public:
  explicit SamePad(Options& options)
      : kernel_(options.get<Index>("kernel", extent_range)),
        stride_(options.get<Index>("stride", extent_range)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    Shape before(x.shape.size());
    Shape after(x.shape.size());
    for (const int axis : axes_from(2, x)) {
      const Index total = std::max<Index>(kernel_ - 1 - (x.shape[axis] - 1) % stride_, 0);
      before[axis] = total / 2;
      after[axis] = total - before[axis];
    }
    return pad(context.graph(), x, before, after);
  }

 private:
  Index kernel_;
  Index stride_;
};

}  // namespace

void register_layers(Registry& registry) {
  registry.layers.add("block_shuffle", factory<BlockShuffle>());
  registry.layers.add("brelu6", activation([](const Expr& x) { return clamp(x * 0.167, 0, 1); }));
  registry.layers.add("same_pad", factory<SamePad>());
  registry.layers.add("sigmoid_like", activation(sigmoid_like));
}

}  // namespace lamina::beatmup
