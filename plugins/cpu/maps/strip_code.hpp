#pragma once

#include <optional>

#include <lamina/program.hpp>

#include "simd/simd.hpp"

namespace lamina::cpu {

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

struct StripCode {
  std::vector<StripStep> steps;
  int temporaries = 0;
};

/// Translates a scalar program for the strip machine.
[[nodiscard]] StripCode generate_code(const Program& program, const StripOperands& operands);

}  // namespace lamina::cpu
