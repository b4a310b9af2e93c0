#pragma once

#include "conv/problem.hpp"
#include "simd/winograd.hpp"

// Folds a convolution into a sum of small square ones at stride 1, which is what Winograd's forms compute.
//
// The result is a grid of cells. The data is sampled once a cell, at a few offsets: each gives a *slice*,
// which counts as more channels. A stride, a filter larger than the form's, and a third axis all make slices.
// Going backward over a stride, a cell holds several *phases* of the result, which count as more channels
// too. Dilation parts both tensors into *lattices* that never meet, which count as more images.

namespace lamina::cpu {

/// Along one axis, part p of cell c on lattice l is the pixel c * step + offsets[p] + l.
struct Sampling {
  Index step = 1;
  std::vector<Index> offsets = {0};  ///< Ascending.

  [[nodiscard]] Index parts() const { return std::ssize(offsets); }
};

/// The taps that lead from one slice to one phase along an axis. Their step is in taps of the whole filter.
struct TapRun {
  Index first = 0;
  TapSpan span = {0, 1, 0};
};

/// By default it is an axis that the tensors lack.
struct FoldedAxis {
  Index kernel = 1;
  Index cells = 1;
  Index lattices = 1;
  Sampling data;
  Sampling result;
  std::vector<TapRun> runs = {{}};  ///< For each phase, for each slice.
};

/// The small filter that leads from one slice to one phase.
struct SmallFilter {
  Index first = 0;  ///< The tap of the whole filter that is its first.
  TapSpan down;
  TapSpan across;

  [[nodiscard]] bool empty() const { return down.begin == down.end || across.begin == across.end; }
};

struct Folding {
  using Side = Sampling FoldedAxis::*;

  WinogradForm form;
  Index images = 0;
  std::array<FoldedAxis, 3> axes;  ///< The first is not transformed.

  /// `can_fold` must hold.
  Folding(const ConvProblem& problem, WinogradForm chosen);

  /// The slices of the data, or the phases of the result.
  [[nodiscard]] Index parts(Side side) const;
  /// The two-dimensional grids of cells, but for the lattices across.
  [[nodiscard]] Index planes() const { return images * axes[0].cells * axes[1].lattices; }
  [[nodiscard]] SmallFilter filter(Index phase, Index slice) const;
};

[[nodiscard]] bool can_fold(const ConvProblem& problem);

}  // namespace lamina::cpu
