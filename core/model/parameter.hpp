#pragma once

#include <lamina/layer.hpp>

namespace lamina {

/// A tensor that belongs to a model.
struct Parameter {
  std::string name;   ///< In full. It is also the name of the graph's state.
  std::string layer;  ///< The one that declared it.
  Value value;
  Initializer initializer;
  bool trainable = true;  ///< False for a running statistic.
};

/// The key for a tensor's random numbers.
[[nodiscard]] std::uint32_t tensor_key(std::string_view name, std::uint64_t seed);

/// Its contents before training. They depend only on the seed and on its name and shape, and are the
/// same on every platform.
[[nodiscard]] HostTensor initial_value(const Parameter& parameter, std::uint64_t seed);

/// A word that stands for a name, the same on every platform.
[[nodiscard]] std::uint32_t hash_name(std::string_view name);

}  // namespace lamina
