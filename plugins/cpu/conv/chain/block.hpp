#pragma once

#include "conv/problem.hpp"

namespace lamina::cpu {

/// One convolution of a chain, and the map after it if there is one.
struct ChainLink {
  ConvProblem conv;
  std::optional<Node> map;

  [[nodiscard]] bool is_pointwise() const;
};

/// The chains that the plugin runs: a depthwise convolution on two axes, with a pointwise one before it,
/// after it or both. The one before may also be a network's first, which has any window but few channels. The
/// tensors between them are the wide ones of a network.
struct Block {
  std::optional<ChainLink> expand;
  ChainLink depthwise;
  std::optional<ChainLink> project;

  /// Nothing if the chain has another form.
  [[nodiscard]] static std::optional<Block> match(const Node& chain, const Simd& simd);

  [[nodiscard]] const ConvProblem& first() const { return expand ? expand->conv : depthwise.conv; }
  [[nodiscard]] const ConvProblem& last() const { return project ? project->conv : depthwise.conv; }
  [[nodiscard]] std::vector<Value> weights() const;
};

}  // namespace lamina::cpu
