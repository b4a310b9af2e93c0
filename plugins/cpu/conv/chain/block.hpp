#pragma once

#include "conv/chain/link.hpp"

namespace lamina::cpu {

/// A depthwise convolution on two axes, with an expansion before it, a pointwise projection after it or both.
/// The tensors between them are the wide ones of a network.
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
