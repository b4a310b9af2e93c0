#pragma once

#include "conv/problem.hpp"

namespace lamina::cpu {

/// One convolution of a chain, and the map after it if there is one.
struct ChainLink {
  ConvProblem conv;
  std::optional<Node> map;

  [[nodiscard]] bool is_pointwise() const;
  /// Whether it is pointwise or a network's first, which has any window but few channels.
  [[nodiscard]] bool can_expand() const;
};

[[nodiscard]] std::vector<ChainLink> links_of(const Node& chain);

/// A kernel sees only packed weights, so nothing else in its chain may read them.
[[nodiscard]] bool can_be_packed(const Value& weights, const Node& chain);

}  // namespace lamina::cpu
