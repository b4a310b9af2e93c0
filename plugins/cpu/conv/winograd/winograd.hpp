#pragma once

#include "conv/problem.hpp"
#include "simd/winograd.hpp"

namespace lamina::cpu {

struct WinogradChoice {
  /// See kernel.hpp.
  enum class Way : std::uint8_t { resident, streamed, split };

  WinogradForm form;
  Way way = Way::resident;
};

/// The best way to run a convolution by Winograd's algorithm, if one beats the direct algorithm.
[[nodiscard]] std::optional<WinogradChoice> choose_winograd(const ConvProblem& problem,
                                                            const CpuDevice& device);

[[nodiscard]] Offer make_winograd(const Node& node, const CpuDevice& device, WinogradChoice choice);

}  // namespace lamina::cpu
