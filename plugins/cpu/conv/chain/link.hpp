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

}  // namespace lamina::cpu
