#pragma once

#include "simd/instruction_set.hpp"

// This folder holds the inner loops, compiled once for each instruction set. Everything else in the plugin is
// ordinary C++ that describes work to them. They load and store whole vectors unless they say otherwise, so
// the buffers that they are given have a vector to spare.

namespace lamina::cpu {

struct Simd {
  InstructionSet set = InstructionSet::baseline;
  const char* name = nullptr;
  Index lanes = 0;
};

/// The instruction sets that this processor runs, best first.
[[nodiscard]] std::vector<Simd> supported_instruction_sets();

}  // namespace lamina::cpu
