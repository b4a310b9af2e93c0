#pragma once

#include <map>

#include <lamina/program.hpp>

#include "simd/strip.hpp"

namespace lamina::cpu {

/// Where the value of an instruction that reads no other is found.
struct StripLeaf {
  StripOperand operand;
  bool is_bf16 = false;
};

/// Where one of a program's results goes, and by which of the stores and reductions.
struct StripResult {
  StripOperand target;
  Action action = Action::store;
};

struct StripOperands {
  std::map<int, StripLeaf> leaves;  ///< By instruction.
  std::vector<StripResult> results;
  int first_temporary = 0;  ///< The slots from here on are free.
  bool in_place = false;    ///< Whether an output may lie on top of an input.
};

struct StripCode {
  std::vector<StripStep> steps;
  int temporaries = 0;
};

/// Translates a scalar program into steps.
[[nodiscard]] StripCode generate_code(const Program& program, const StripOperands& operands);

}  // namespace lamina::cpu
