#pragma once

#include "conv/direct/stencil.hpp"
#include "conv/problem.hpp"
#include "conv/row_target.hpp"
#include "simd/depthwise.hpp"

namespace lamina::cpu {

/// Whether the groups are so narrow that a vector should hold several.
[[nodiscard]] bool suits_depthwise(const ConvProblem& problem, const Simd& simd);

/// A convolution with narrow groups, one row of the result at a time. The caller keeps the rows of the data,
/// with their padding. As in the direct algorithm, a row is made of cells, which going backward are a stride
/// wide.
class RowFilter {
 public:
  /// It works on `groups` of the convolution's groups, and a pixel holds only their channels.
  RowFilter(const ConvProblem& problem, Index groups, const Simd& simd);

  [[nodiscard]] const StencilAxis& axis(std::size_t number) const { return axes_[number]; }
  /// How many neighbouring positions of the data one of the result may need, along this axis.
  [[nodiscard]] Index reach(std::size_t axis) const;
  /// The columns that must be staged for these cells. They may lie outside the tensor.
  [[nodiscard]] Range data_columns(Range cells) const;
  /// The rows of the data that these rows of the result read, and those between them.
  [[nodiscard]] Range data_rows(Range rows) const;
  /// Whether sliding reads nothing outside the tensor's own rows, so that they can be used where they lie.
  [[nodiscard]] bool needs_no_padding() const;
  /// Pairing needs zeros in the row of x up to a multiple of this many pixels.
  [[nodiscard]] Index pixels_together() const { return fold_; }

  [[nodiscard]] Index filter_floats() const {
    return ceil_div(lanes_.channels, lanes_.result_step) * vector_floats_;
  }
  /// `weights` starts at the first of its groups.
  void pack(const float* weights, float* filters) const;
  /// Adds sums that lie as packed filters do to the weights' gradient.
  void unpack(const double* sums, float* weight_grad) const;

  /// The most that `find_rows` gives.
  [[nodiscard]] Index most_rows() const { return axes_[0].kernel * axes_[1].kernel; }
  /// Lists the rows of the data that meet a row of the result. `staged(z, y)` says where each lies.
  template <class Staged>
  void find_rows(Index z, Index y, std::vector<FilterRow>& rows, Staged staged) const {
    rows.clear();
    for_each_tap(0, z, [&](Index plane_tap, Index plane) {
      for_each_tap(1, y, [&](Index line_tap, Index line) {
        rows.push_back({staged(plane, line), (plane_tap * axes_[1].kernel + line_tap) * row_floats()});
      });
    });
  }

  /// Starts a run whose result goes to `writer`, which has begun.
  void begin(const Writer& writer);
  /// What `slide` may be given in place of a call of that writer. It may be null.
  [[nodiscard]] const Epilogue* epilogue() const { return epilogue_; }
  /// Makes some pixels, from the start of a cell on. Without an epilogue, it may write up to
  /// `pixels_together` more.
  void slide(std::span<const FilterRow> rows, Range pixels, const float* filters, const RowTarget& target,
             Prefetch* prefetch = nullptr) const;
  /// Adds to the sums for the weights' gradient.
  void pair(std::span<const FilterRow> rows, Range pixels, const float* x, float* sums,
            Prefetch* prefetch) const;

 private:
  /// The work for the pixel at one place in every cell.
  struct PhaseWork {
    const DepthwiseLoops* loops = nullptr;
    DepthwiseRow row;
    Index filters_at = 0;
    Index first_offset = 0;  ///< Of the first tap, in pixels.
  };

  void place_channels(Index groups, const Simd& simd);
  void plan_phases(Index data_channels, const Simd& simd);
  [[nodiscard]] Index row_floats() const { return lanes_.sources * axes_[2].kernel * vector_lanes_; }
  [[nodiscard]] DepthwiseRow work_for(Index place, std::span<const FilterRow> rows, Range pixels,
                                      float* filters, float* result, Prefetch* prefetch) const;
  /// Calls `visit(offset in the tensor, offset in the packed filters)` for each packed weight.
  template <class Visit>
  void for_each_weight(Visit visit) const;

  /// Calls `visit(tap, position in the data)` for the taps that do not fall on padding.
  template <class Visit>
  void for_each_tap(std::size_t axis, Index position, Visit visit) const {
    const StencilAxis& along = axes_[axis];
    const bool whole = along.cell_size == 1;
    const Index start = (whole ? position : position / along.cell_size) * along.data_stride;
    for (const StencilTap& tap : along.phases[whole ? 0 : position % along.cell_size]) {
      if (start + tap.offset >= 0 && start + tap.offset < data_space_[axis])
        visit(tap.tap, start + tap.offset);
    }
  }

  std::array<StencilAxis, 3> axes_;
  std::array<Range, 3> reaches_;
  std::array<Index, 3> data_space_;
  bool backward_;
  Index groups_;
  Index results_;  ///< Channels of the result in a group.
  Index vector_lanes_;
  /// Where a pixel would leave many lanes empty, this many count as one, with their filters repeated.
  Index fold_ = 1;
  GroupLanes lanes_;
  std::vector<std::int32_t> picks_;
  Index vector_floats_ = 0;
  std::vector<PhaseWork> phases_;

  const Epilogue* epilogue_ = nullptr;
  Epilogue folded_epilogue_;
  std::vector<float> folded_operands_;
};

}  // namespace lamina::cpu
