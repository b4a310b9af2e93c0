#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// Some rows of one panel of a matrix that lies in a tensor. Packed, the rows are `panel` floats apart.
struct PanelRows {
  std::span<const Index> offsets;  ///< Of each row's first column. Neighbours in memory move together.
  const Index* places = nullptr;   ///< Each row's number in the packed panel, if they change their order.
  Index column_stride = 0;
  Index columns = 0;
  Index panel = 0;
};

/// Runs of floats that lie end to end, to be rounded to bf16. Two of those take the place of one float.
struct FloatRuns {
  const float* source = nullptr;
  float* target = nullptr;
  Index count = 0;
  Index width = 0;
};

/// Routines that put operands into the form that a product reads. None touches memory beyond its operands.
struct Packers {
  /// Columns past the last are zero.
  void (*gather)(const float* tensor, const PanelRows& rows, float* packed) = nullptr;
  void (*scatter)(const float* packed, const PanelRows& rows, float* tensor) = nullptr;

  // The others may be called only where there is a product of pairs.

  /// Rows 2i and 2i + 1 become row i of pairs. The first must come before the second, which may be missing.
  void (*gather_pairs)(const float* tensor, const PanelRows& rows, float* packed) = nullptr;
  /// Pairs neighbours within each run. One of odd width ends in a zero.
  void (*pair_neighbours)(const FloatRuns& runs) = nullptr;
  /// Pairs each float with the one `distance` after it, in every second run: `count` counts those.
  void (*pair_apart)(const FloatRuns& runs, Index distance) = nullptr;
};

[[nodiscard]] Packers packers_for(InstructionSet set);

}  // namespace lamina::cpu
