#include "conv/winograd/folding.hpp"

#include <map>

namespace lamina::cpu {
namespace {

/// Past this, no panel of one channel's taps would fit a piece of the filters.
constexpr Index most_taps = 384;

/// A tap, and the phase that it adds to.
struct Meeting {
  Index phase;
  Index tap;
};

/// By the data's offset from a cell.
using Meetings = std::multimap<Index, Meeting>;

Meetings find_meetings(const Window& window, std::size_t axis, bool backward, const Sampling& result) {
  Meetings meetings;
  for (Index tap = 0; tap < window.kernel[axis]; ++tap) {
    const Index shift = tap * window.dilation[axis] - window.pad_before[axis];
    for (Index phase = 0; phase < result.parts(); ++phase) {
      const Index distance = result.offsets[phase] - shift;
      if (!backward) {
        meetings.emplace(shift, Meeting{phase, tap});
      } else if (distance % window.stride[axis] == 0) {
        meetings.emplace(distance / window.stride[axis], Meeting{phase, tap});
      }
    }
  }
  return meetings;
}

/// Starts a slice at each offset that no earlier one reaches with so many taps.
void cut_into_slices(FoldedAxis& axis, const Meetings& meetings, Index taps) {
  std::vector<Index>& slices = axis.data.offsets;
  const auto slice_for = [&](Index offset) {
    return std::ranges::find_if(slices,
                                [&](Index start) {
                                  return (offset - start) % axis.data.step == 0 &&
                                         (offset - start) / axis.data.step < taps;
                                }) -
           slices.begin();
  };
  slices.clear();
  for (const auto& [offset, meeting] : meetings) {
    if (slice_for(offset) == axis.data.parts()) slices.push_back(offset);
  }
  axis.runs.assign(axis.result.parts() * axis.data.parts(), {.span = {}});
  for (const auto& [offset, meeting] : meetings) {
    const Index slice = slice_for(offset);
    const Index place = (offset - slices[slice]) / axis.data.step;
    TapRun& run = axis.runs[meeting.phase * axis.data.parts() + slice];
    if (run.span.end == 0) run = {meeting.tap, {place, place, 0}};
    if (place == run.span.begin + 1) run.span.step = meeting.tap - run.first;
    run.span.end = place + 1;
  }
}

/// Cells may start before the result does, where that lines the phases' taps up in fewer slices.
FoldedAxis fold_axis(const Window& window, std::size_t axis, bool backward, Index extent, Index taps) {
  const Index lattices = taps > 1 ? window.dilation[axis] : 1;
  const Index phases = backward ? window.stride[axis] : 1;
  std::vector<FoldedAxis> ways;
  for (Index origin = 0; origin > -phases; --origin) {
    FoldedAxis& way = ways.emplace_back();
    way.kernel = window.kernel[axis];
    way.lattices = lattices;
    way.data.step = lattices * (backward ? 1 : window.stride[axis]);
    way.result.step = lattices * phases;
    way.result.offsets.clear();
    for (Index phase = 0; phase < phases; ++phase) way.result.offsets.push_back(origin + phase);
    way.cells = ceil_div(extent - origin, way.result.step);
    cut_into_slices(way, find_meetings(window, axis, backward, way.result), taps);
  }
  return *std::ranges::min_element(ways, {}, [](const FoldedAxis& way) { return way.data.parts(); });
}

}  // namespace

bool can_fold(const ConvProblem& problem) {
  const Window& window = problem.conv.window;
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const bool has_gaps = window.stride[axis] > (window.dilation[axis] > 1 ? 1 : window.kernel[axis]);
    if (has_gaps || window.dilation[axis] > problem.result_shape[axis + 2]) return false;
  }
  return window.kernel.size() > 1 && element_count(window.kernel) <= most_taps;
}

Folding::Folding(const ConvProblem& problem, WinogradForm chosen)
    : form(chosen), images(problem.result_shape[0]) {
  const Window& window = problem.conv.window;
  const std::size_t skipped = axes.size() - window.kernel.size();
  for (std::size_t axis = skipped; axis < axes.size(); ++axis) {
    axes[axis] = fold_axis(window, axis - skipped, problem.backward, problem.result_shape[axis - skipped + 2],
                           axis == 0 ? 1 : form.taps);
  }
}

Index Folding::parts(Side side) const {
  return (axes[0].*side).parts() * (axes[1].*side).parts() * (axes[2].*side).parts();
}

SmallFilter Folding::filter(Index phase, Index slice) const {
  std::array<TapSpan, 3> spans;
  Index first = 0;
  Index stride = 1;
  for (std::size_t number = axes.size(); number-- > 0;) {
    const FoldedAxis& axis = axes[number];
    const TapRun& run =
        axis.runs[phase % axis.result.parts() * axis.data.parts() + slice % axis.data.parts()];
    if (run.span.end == 0) return {};
    spans[number] = {run.span.begin, run.span.end, run.span.step * stride};
    first += run.first * stride;
    phase /= axis.result.parts();
    slice /= axis.data.parts();
    stride *= axis.kernel;
  }
  return {first, spans[1], spans[2]};
}

}  // namespace lamina::cpu
