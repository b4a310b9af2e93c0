#pragma once

#include <lamina/builder.hpp>
#include <lamina/options.hpp>

namespace lamina {

/// For options that count channels or positions. The bound keeps products of two from overflowing.
inline constexpr Range extent_range{.low = 1, .high = 1 << 24};

enum class Mode : std::uint8_t { inference, training };

/// How a tensor is filled before training.
struct Initializer {
  float center = 0;
  float spread = 0;  ///< Elements are uniform within this distance of the centre.

  [[nodiscard]] static Initializer constant(float value) { return {.center = value}; }
  /// PyTorch's default for weights and biases: uniform within 1 / sqrt(fan_in) of zero.
  [[nodiscard]] static Initializer fan_in(Index inputs);
};

/// The ranks that share a training batch, for a layer that takes statistics over the batch.
struct Peers {
  int ranks = 1;
  int group = 0;      ///< Which of the engine's communicators joins them.
  Index held = 1;     ///< The samples in this rank's tensors.
  Index samples = 1;  ///< Those of all the ranks.
  bool idle = false;  ///< This rank got no sample, and those that it holds count for nothing.

  /// For a count of this rank's that grows with its samples: the count over all the ranks.
  [[nodiscard]] Index whole(Index count) const { return count * samples / held; }
  /// The sum of each tensor over the ranks, in one message. Gradients pass through it.
  [[nodiscard]] std::vector<Value> sum(Graph& graph, const std::vector<Value>& parts) const;
};

/// What a layer sees of the network that it is a part of.
class LayerContext {
 public:
  LayerContext() = default;
  LayerContext(const LayerContext&) = delete;
  LayerContext& operator=(const LayerContext&) = delete;
  virtual ~LayerContext() = default;

  [[nodiscard]] virtual Graph& graph() = 0;
  [[nodiscard]] virtual Mode mode() const = 0;

  /// A tensor that the optimizer trains. `name` is local, as in "weight".
  virtual Value parameter(const std::string& name, const Shape& shape, const Initializer& initializer) = 0;
  /// A tensor that is saved with the model, but that only the layer changes, by `Graph::assign`.
  virtual Value statistic(const std::string& name, const Shape& shape, const Initializer& initializer) = 0;

  /// For a map over a batch of this shape: a number in [0, 1) for each element, new on every step.
  [[nodiscard]] virtual Expr noise(const Shape& shape) = 0;
  /// A layer that mixes samples sums over these, so that the number of ranks does not change its result.
  [[nodiscard]] virtual Peers peers() const = 0;
};

/// One step of a network. Its constructor reads its options; gradients follow from the ops it emits.
class Layer {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;
  virtual ~Layer() = default;

  /// Whether it reads two or more inputs. Otherwise it reads exactly one.
  [[nodiscard]] virtual bool merges() const { return false; }

  /// Called once for each shape and mode. The `Error` that it throws for inputs that do not suit it
  /// reaches the user with the layer's name and place in the config.
  [[nodiscard]] virtual Value emit(LayerContext& context, std::span<const Value> inputs) const = 0;
};

/// A layer that applies a formula to each element:
/// `registry.layers.add("swish", activation([](const Expr& x) { return x * sigmoid(x); }))`.
[[nodiscard]] Factory<Layer> activation(std::function<Expr(const Expr&)> formula);

}  // namespace lamina
