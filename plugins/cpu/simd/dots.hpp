#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// C[i][j] is the dot product of row i of A and row j of B. Those rows lie end to end, and nothing past them
/// is read.
struct Dots {
  Index rows = 0;
  Index columns = 0;
  Index depth = 0;
  const float* a = nullptr;
  const float* b = nullptr;
  float* c = nullptr;
  Index c_step = 0;
};

using TakeDots = void (*)(const Dots&);

[[nodiscard]] TakeDots dots_for(InstructionSet set);

}  // namespace lamina::cpu
