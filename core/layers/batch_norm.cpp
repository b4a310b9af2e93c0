#include "layers/families.hpp"
#include "layers/shapes.hpp"

// Both directions take one reduction over the activations, one small map over the channels, and one
// map that is affine in the activations. Those are the forms that fuse into a convolution.

namespace lamina {
namespace {

/// The batch axis and the spatial ones.
std::vector<int> statistics_axes(const Value& x) {
  std::vector<int> axes = axes_from(2, x);
  axes.insert(axes.begin(), 0);
  return axes;
}

/// What the gradient needs from the forward pass. All but `x` are [1, C, 1, ...].
struct Normalised {
  Value x;
  Value mean;
  Value inverse_std;
  Value scale;
  double count;  ///< Of the elements in a channel, on all ranks.
  Peers peers;

  /// For x, the weight and the bias.
  std::vector<Value> operator()(Graph& graph, const Value& dy) const {
    const auto sums =
        evaluate(graph, {{dy, Reducer::sum}, {dy * (x - mean), Reducer::sum}}, statistics_axes(x));
    const auto totals = peers.sum(graph, sums);
    const Expr slope = scale * inverse_std * (totals[1] * inverse_std) * (-1 / count);
    const Expr offset = scale * totals[0] * (-1 / count) - slope * mean;
    // The parameters' gradients are this rank's part, like those of any layer.
    const auto channel = evaluate(graph, {{sums[1] * inverse_std}, {sums[0]}, {scale}, {slope}, {offset}});
    const Shape channels = {x.shape[1]};
    return {map(graph, dy * channel[2] + (x * channel[3] + channel[4])), reshape(graph, channel[0], channels),
            reshape(graph, channel[1], channels)};
  }
};

class BatchNorm final : public Layer {
 public:
  explicit BatchNorm(Options& options)
      : eps_(options.get_or("eps", 1e-5, non_negative)),
        momentum_(options.get_or("momentum", 0.1, zero_to_one)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const Shape channels = {channels_of(x)};
    const Tensors tensors{.weight = context.parameter("weight", channels, Initializer::constant(1)),
                          .bias = context.parameter("bias", channels, Initializer::constant(0)),
                          .mean = context.statistic("running_mean", channels, Initializer::constant(0)),
                          .variance = context.statistic("running_var", channels, Initializer::constant(1))};
    return context.mode() == Mode::training ? train(context.graph(), x, tensors, context.peers())
                                            : infer(context.graph(), x, tensors);
  }

 private:
  struct Tensors {
    Value weight;
    Value bias;
    Value mean;
    Value variance;

    /// Ready to broadcast over `x`. A shared layer starts from the statistics that its last use left.
    [[nodiscard]] Tensors over(Graph& graph, const Value& x) const {
      return {along_channels(graph, weight, x), along_channels(graph, bias, x),
              along_channels(graph, graph.latest(mean), x), along_channels(graph, graph.latest(variance), x)};
    }
  };

  Value infer(Graph& graph, const Value& x, const Tensors& states) const {
    const Tensors stored = states.over(graph, x);
    const Expr scale = stored.weight / sqrt(stored.variance + eps_);
    const auto channel = evaluate(graph, {{scale}, {stored.bias - stored.mean * scale}});
    return map(graph, x * channel[0] + channel[1]);
  }

  Value train(Graph& graph, const Value& x, const Tensors& states, const Peers& peers) const {
    const Index elements = peers.whole(x.size() / x.shape[1]);
    if (elements < 2) {
      throw Error(Fault::usage, "training needs more than one value in each channel, but the input is " +
                                    shape_text(x.shape));
    }
    const auto count = static_cast<double>(elements);
    const Tensors stored = states.over(graph, x);

    // Measuring from the running mean keeps the variance accurate in a single pass.
    const Expr deviation = x - stored.mean;
    const auto sums =
        peers.sum(graph, evaluate(graph, {{deviation, Reducer::sum}, {deviation * deviation, Reducer::sum}},
                                  statistics_axes(x)));

    const Expr drift = sums[0] / count;
    const Expr mean = stored.mean + drift;
    const Expr variance = max(sums[1] / count - drift * drift, 0);
    const Expr inverse_std = 1 / sqrt(variance + eps_);
    const Expr scale = stored.weight * inverse_std;
    const Expr shift = stored.bias - mean * scale;
    const Expr next_mean = stored.mean + drift * momentum_;
    const Expr next_variance =
        stored.variance * (1 - momentum_) + variance * (momentum_ * count / (count - 1));
    const auto channel =
        evaluate(graph, {{mean}, {inverse_std}, {scale}, {shift}, {next_mean}, {next_variance}});
    graph.assign(states.mean, reshape(graph, channel[4], states.mean.shape));
    graph.assign(states.variance, reshape(graph, channel[5], states.variance.shape));

    Value y = map(graph, x * channel[2] + channel[3]);
    graph.custom_gradients[y.id] = {{x, states.weight, states.bias},
                                    Normalised{x, channel[0], channel[1], channel[2], count, peers}};
    return y;
  }

  double eps_;
  double momentum_;
};

}  // namespace

void register_batch_norm(Registry& registry) { registry.layers.add("batch_norm", factory<BatchNorm>()); }

}  // namespace lamina
