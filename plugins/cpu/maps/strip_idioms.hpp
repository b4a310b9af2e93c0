#pragma once

#include <lamina/program.hpp>

#include "simd/strip.hpp"

namespace lamina::cpu {

/// One way to get a value: an action on `held`, with the other operands from memory. -1 is no operand.
struct Recipe {
  Action action;
  int held;
  int x = -1;
  int y = -1;
  float low = 0;
  float high = 0;
};

/// The ways to get in one step a value that is a clamp, a leak, or the gradient of either. None for any
/// other.
[[nodiscard]] std::vector<Recipe> idiom_recipes(const Program& program, int value);

}  // namespace lamina::cpu
