#pragma once

#include "simd/epilogue.hpp"
#include "simd/prefetch.hpp"

namespace lamina::cpu {

/// How the channels of a cell lie on vectors. A vector holds the results of some whole groups.
struct GroupLanes {
  Index channels = 0;     ///< Of the result.
  Index result_step = 0;  ///< From one vector's channels to the next one's.
  Index data_step = 0;
  Index sources = 1;  ///< Channels of the data in a group.
  /// For each source, the lane of the data that each lane of the result reads. Null if that is its own.
  const std::int32_t* picks = nullptr;
};

/// A row of the data, and where in a vector's filters the taps that meet it start.
struct FilterRow {
  const float* data = nullptr;
  Index filters = 0;
};

/// Some cells of one row of a convolution whose groups are narrower than a vector. The taps along the row
/// come in runs. Those of one run read data that is `pitch` apart, so neighbouring cells share their loads.
struct DepthwiseRow {
  GroupLanes lanes;
  std::span<const FilterRow> rows;
  Index cells = 0;

  Index data_at = 0;  ///< Of the first cell's first tap, in each row.
  Index pitch = 0;
  Index runs = 1;
  Index run_step = 0;
  /// The pitches from `data_at` that are no padding. Up to half a run of padding at each end is not read.
  Index first_inside = 0;
  Index last_inside = 0;

  /// Each vector of channels has a vector for each row, source and tap. Pairing adds to them.
  float* filters = nullptr;
  Index source_floats = 0;
  Index vector_floats = 0;

  /// Sliding writes no further than a cell's channels. Pairing reads it.
  float* result = nullptr;
  Index cell_step = 0;
  /// If there is one, sliding goes through it instead. Its tensors are f32, and lie as the result would from
  /// `first_element` on.
  const Epilogue* epilogue = nullptr;
  Index first_element = 0;

  Prefetch* prefetch = nullptr;
};

/// What a loop is compiled for.
struct DepthwiseForm {
  int taps = 1;    ///< In a run.
  int stride = 1;  ///< From one cell to the next, in pitches.
  bool picks = false;

  bool operator==(const DepthwiseForm&) const = default;
};

struct DepthwiseLoops {
  DepthwiseForm form;
  /// Makes the result from the data and the filters.
  void (*slide)(const DepthwiseRow&) = nullptr;
  /// Makes the filters' gradient from the other two. Only for a stride of one, which gradients have.
  void (*pair)(const DepthwiseRow&) = nullptr;
};

/// Among them are those for runs of one tap, which serve any window.
[[nodiscard]] std::span<const DepthwiseLoops> depthwise_loops_for(InstructionSet set);

}  // namespace lamina::cpu
