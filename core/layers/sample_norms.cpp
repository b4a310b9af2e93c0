#include "graph/require.hpp"
#include "layers/families.hpp"
#include "layers/shapes.hpp"

// Normalisations that look at one sample, and so are the same in training and in inference.

namespace lamina {
namespace {

/// The mean of a formula over each sample's group of channels, given for each channel. Only those small sums
/// are reshaped, so that the activation keeps its layout.
Value group_mean(Graph& graph, const Expr& formula, const Value& x, Index groups) {
  const Index members = x.shape[1] / groups;
  const auto count = static_cast<double>(element_count(std::span(x.shape).subspan(2)) * members);
  const Value sums =
      x.rank() > 2 ? reduce(graph, Reducer::sum, formula, axes_from(2, x)) : map(graph, formula);
  if (members == 1) return map(graph, sums / count);
  const Shape grouped = {x.shape[0], groups, members};
  const Value totals = reduce(graph, Reducer::sum, reshape(graph, sums, grouped), {2});
  return reshape(graph, map(graph, totals / count, grouped), sums.shape);
}

class GroupNorm final : public Layer {
 public:
  /// With no `groups`, each channel is one.
  GroupNorm(Options& options, std::optional<Index> groups)
      : groups_(groups),
        eps_(options.get_or("eps", 1e-5, positive)),
        affine_(options.get_or("affine", groups.has_value())) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    const Value& x = inputs[0];
    const Index groups = groups_.value_or(channels_of(x));
    if (x.shape[1] % groups != 0) {
      throw Error(Fault::usage, fmt::format("{} groups must divide its {} channels", groups, x.shape[1]));
    }
    if (x.size() == x.shape[0] * groups) {
      throw Error(Fault::usage, fmt::format("it would normalise single values, since its input is {}",
                                            shape_text(x.shape)));
    }
    const Expr deviation = x - group_mean(graph, x, x, groups);
    const Expr inverse_std = 1 / sqrt(group_mean(graph, deviation * deviation, x, groups) + eps_);
    if (!affine_) return map(graph, deviation * map(graph, inverse_std));

    const auto per_channel = [&](const char* name, float start) {
      return along_channels(graph, context.parameter(name, {x.shape[1]}, Initializer::constant(start)), x);
    };
    const Value scale = map(graph, inverse_std * per_channel("weight", 1));
    return map(graph, deviation * scale + per_channel("bias", 0));
  }

 private:
  std::optional<Index> groups_;
  double eps_;
  bool affine_;
};

class LayerNorm final : public Layer {
 public:
  explicit LayerNorm(Options& options)
      : axes_(options.get_or("last_axes", 1, {.low = 1, .high = axis_range.high})),
        eps_(options.get_or("eps", 1e-5, non_negative)),
        affine_(options.get_or("affine", true)),
        bias_(options.get_or("bias", true)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    const Value& x = inputs[0];
    require(axes_ <= x.rank(), "it normalises {} axes, but its input is {}", axes_, shape_text(x.shape));
    const Shape normalised(x.shape.end() - axes_, x.shape.end());
    const auto mean = [&](const Expr& formula) {
      const Value sum =
          reduce(graph, Reducer::sum, formula, axes_from(static_cast<int>(x.rank()) - axes_, x));
      return sum / static_cast<double>(element_count(normalised));
    };
    const Expr deviation = x - map(graph, mean(x));
    Expr y = deviation * map(graph, 1 / sqrt(mean(deviation * deviation) + eps_));
    if (affine_) y = y * context.parameter("weight", normalised, Initializer::constant(1));
    if (affine_ && bias_) y = y + context.parameter("bias", normalised, Initializer::constant(0));
    return map(graph, y);
  }

 private:
  int axes_;
  double eps_;
  bool affine_;
  bool bias_;
};

class LocalResponseNorm final : public Layer {
 public:
  explicit LocalResponseNorm(Options& options)
      : size_(options.get<Index>("size", extent_range)),
        alpha_(options.get_or("alpha", 1e-4, non_negative)),
        beta_(options.get_or("beta", 0.75)),
        k_(options.get_or("k", 1.0, positive)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    const Value& x = inputs[0];
    // With the channels as a spatial axis, the mean over neighbouring ones is a pool.
    const Index channels = channels_of(x);
    const Index positions = element_count(std::span(x.shape).subspan(2));
    const Value squares = reshape(graph, map(graph, x * x), {x.shape[0], 1, channels, positions});
    const Window window{{size_, 1}, {1, 1}, {1, 1}, {size_ / 2, 0}, {(size_ - 1) / 2, 0}};
    const Value energy = reshape(graph, pool(graph, squares, {PoolKind::average, window}), x.shape);
    return map(graph, x * exp(log(energy * alpha_ + k_) * -beta_));
  }

 private:
  Index size_;
  double alpha_;
  double beta_;
  double k_;
};

}  // namespace

void register_sample_norms(Registry& registry) {
  registry.layers.add("group_norm", [](Options& options) {
    return std::make_unique<GroupNorm>(options, options.get<Index>("groups", extent_range));
  });
  registry.layers.add("instance_norm",
                      [](Options& options) { return std::make_unique<GroupNorm>(options, std::nullopt); });
  registry.layers.add("layer_norm", factory<LayerNorm>());
  registry.layers.add("local_response_norm", factory<LocalResponseNorm>());
}

}  // namespace lamina
