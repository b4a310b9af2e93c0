#pragma once

#include "simd/strip.hpp"

namespace lamina::cpu {

struct StripLoop {
  Chain::Function run = nullptr;
  std::vector<StripStep> steps;
};

struct StripLoops {
  std::vector<StripLoop> loops;
  int temporaries = 0;
};

/// Covers the steps with the longest chains that fit. Temporaries are numbered from `first_temporary` on, and
/// one slot serves several whose lives do not overlap.
[[nodiscard]] StripLoops cut_into_loops(std::span<const StripStep> steps, int first_temporary,
                                        std::span<const Chain> chains);

}  // namespace lamina::cpu
