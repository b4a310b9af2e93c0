#pragma once

#include <optional>

#include <lamina/program.hpp>

#include "simd/strip.hpp"

namespace lamina::cpu {

struct StripOperand {
  int slot = 0;
  bool rowwise = false;
};

/// Where one of a program's results goes.
struct StripResult {
  StripOperand target;
  bool summed = false;  ///< Added to `target` over the rows, rather than stored.
};

struct StripOperands {
  /// For each instruction that reads no other, where its value is found.
  std::vector<std::optional<StripOperand>> leaves;
  std::vector<StripResult> results;
  int first_temporary = 0;  ///< The slots from here on are free.
  bool in_place = false;    ///< Whether an output may lie on top of an input.
};

/// Translates a scalar program into steps.
[[nodiscard]] std::vector<StripStep> generate_steps(const Program& program, const StripOperands& operands);

}  // namespace lamina::cpu
