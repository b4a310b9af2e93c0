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
