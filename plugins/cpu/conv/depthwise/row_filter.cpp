#include "conv/depthwise/row_filter.hpp"

#include <numeric>

namespace lamina::cpu {
namespace {

/// The data positions that the first cell reads, and those between them.
Range reach_of(const StencilAxis& axis) {
  std::optional<Range> reach;
  for (const std::vector<StencilTap>& taps : axis.phases) {
    if (taps.empty()) continue;
    const Range own{taps.front().offset, taps.back().offset + 1};
    reach = reach ? Range{std::min(reach->begin, own.begin), std::max(reach->end, own.end)} : own;
  }
  return reach.value_or(Range{0, 1});
}

const DepthwiseLoops* find_loops(DepthwiseForm form, const Simd& simd) {
  const std::span<const DepthwiseLoops> all = depthwise_loops_for(simd.set);
  const auto found = std::ranges::find(all, form, &DepthwiseLoops::form);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace

bool suits_depthwise(const ConvProblem& problem, const Simd& simd) {
  const Index widest = std::max(problem.data.shape[1], problem.result_shape[1]) / problem.conv.groups;
  // Whole rows are staged, with the gaps between taps and between cells.
  constexpr Index widest_gap = 64;
  const Window& window = problem.conv.window;
  if (std::max(std::ranges::max(window.dilation), std::ranges::max(window.stride)) > widest_gap) return false;
  return widest == 1 || (problem.conv.groups > 1 && 2 * widest <= simd.lanes);
}

RowFilter::RowFilter(const ConvProblem& problem, Index groups, const Simd& simd)
    : data_space_(Extents(problem.data.shape).space),
      backward_(problem.backward),
      groups_(groups),
      results_(problem.result_shape[1] / problem.conv.groups),
      vector_lanes_(simd.lanes),
      lanes_{.sources = problem.data.shape[1] / problem.conv.groups} {
  const Extents result(problem.result_shape);
  const std::size_t skipped = axes_.size() - problem.conv.window.kernel.size();
  for (std::size_t axis = skipped; axis < axes_.size(); ++axis)
    axes_[axis] = StencilAxis(problem.conv.window, axis - skipped, backward_, result.space[axis]);
  std::ranges::transform(axes_, reaches_.begin(), reach_of);
  place_channels(groups, simd);
  vector_floats_ = most_rows() * row_floats();
  plan_phases(groups * lanes_.sources, simd);
}

void RowFilter::place_channels(Index groups, const Simd& simd) {
  const Index in_vector = simd.lanes / std::max(lanes_.sources, results_);
  // Folded pixels share no loads, so they must fill the vectors much better.
  const Index fold = in_vector / std::gcd(groups, in_vector);
  const bool unstrided = axes_[2].data_stride == 1 && axes_[2].cell_size == 1;
  if (unstrided && 3 * groups <= 2 * round_up(groups, in_vector) && fold <= axes_[2].cells) fold_ = fold;

  lanes_.channels = fold_ * groups * results_;
  if (fold_ > 1) folded_operands_.resize(3 * lanes_.channels + line_floats);
  lanes_.result_step = in_vector * results_;
  lanes_.data_step = in_vector * lanes_.sources;
  if (in_vector == simd.lanes) return;
  picks_.resize(lanes_.sources * simd.lanes);
  for (Index source = 0; source < lanes_.sources; ++source) {
    for (Index lane = 0; lane < lanes_.result_step; ++lane)
      picks_[source * simd.lanes + lane] =
          static_cast<std::int32_t>(lane / results_ * lanes_.sources + source);
  }
}

void RowFilter::plan_phases(Index data_channels, const Simd& simd) {
  const StencilAxis& across = axes_[2];
  const bool picks = !picks_.empty();
  Index earlier_taps = 0;
  for (const std::vector<StencilTap>& taps : across.phases) {
    const Index spacing = taps.size() > 1 ? taps[1].offset - taps[0].offset : 0;
    const DepthwiseForm one_run{static_cast<int>(taps.size()), static_cast<int>(across.data_stride), picks};
    const DepthwiseLoops* sharing = spacing == 1 && fold_ == 1 ? find_loops(one_run, simd) : nullptr;
    const Index first_offset = taps.empty() ? reaches_[2].begin : taps[0].offset;
    phases_.push_back({.loops = sharing != nullptr ? sharing : find_loops({.picks = picks}, simd),
                       .row = {.lanes = lanes_,
                               .data_at = (first_offset - reaches_[2].begin) * data_channels,
                               .pitch = (sharing != nullptr ? 1 : fold_ * across.data_stride) * data_channels,
                               .runs = std::ssize(taps),
                               .run_step = spacing * data_channels,
                               .source_floats = across.kernel * vector_lanes_,
                               .vector_floats = vector_floats_,
                               .cell_step = across.cell_size * lanes_.channels},
                       .filters_at = earlier_taps * vector_lanes_,
                       .first_offset = first_offset});
    earlier_taps += std::ssize(taps);
  }
}

Index RowFilter::reach(std::size_t axis) const { return std::min(reaches_[axis].size(), data_space_[axis]); }

Range RowFilter::data_columns(Range cells) const {
  const Range first = reaches_[2];
  const Index last_cell = cells.begin + round_up(cells.size(), fold_) - 1;
  return {cells.begin * axes_[2].data_stride + first.begin, last_cell * axes_[2].data_stride + first.end};
}

Range RowFilter::data_rows(Range rows) const {
  const Range first = reaches_[1];
  const auto clamped = [&](Index row) { return std::clamp<Index>(row, 0, data_space_[1]); };
  const auto start = [&](Index row) { return row / axes_[1].cell_size * axes_[1].data_stride; };
  return {clamped(start(rows.begin) + first.begin), clamped(start(rows.end - 1) + first.end)};
}

bool RowFilter::needs_no_padding() const {
  const Range columns = data_columns({0, axes_[2].cells});
  const Index skipped = phases_[0].loops->form.taps / 2;
  return !backward_ && fold_ == 1 && lanes_.data_step == vector_lanes_ &&
         groups_ * lanes_.sources % vector_lanes_ == 0 && columns.begin >= -skipped &&
         columns.end <= data_space_[2] + skipped;
}

template <class Visit>
void RowFilter::for_each_weight(Visit visit) const {
  const Index across = axes_[2].kernel;
  const Index taps = most_rows() * across;
  for (Index channel = 0; channel < lanes_.channels; ++channel) {
    const Index group = channel / results_ % groups_;
    const Index member = channel % results_;
    const Index lane = channel / lanes_.result_step * vector_floats_ + channel % lanes_.result_step;
    for (Index source = 0; source < lanes_.sources; ++source) {
      const Index pairing = backward_ ? source * results_ + member : member * lanes_.sources + source;
      const Index filter = (group * results_ * lanes_.sources + pairing) * taps;
      Index packed = lane + source * across * vector_lanes_;
      for (const std::vector<StencilTap>& phase : axes_[2].phases) {
        for (const StencilTap& tap : phase) {
          for (Index row = 0; row < most_rows(); ++row)
            visit(filter + row * across + tap.tap, packed + row * row_floats());
          packed += vector_lanes_;
        }
      }
    }
  }
}

void RowFilter::pack(const float* weights, float* filters) const {
  std::fill_n(filters, filter_floats(), 0.F);
  for_each_weight([=](Index from, Index to) { filters[to] = weights[from]; });
}

void RowFilter::unpack(const double* sums, float* weight_grad) const {
  for_each_weight([=](Index to, Index from) { weight_grad[to] += static_cast<float>(sums[from]); });
}

void RowFilter::begin(const Writer& writer) {
  // The last of the folded pixels must not reach into the tensor's next row.
  const Epilogue* wanted =
      is_exact(writer.epilogue()) && axes_[2].cells % fold_ == 0 ? writer.epilogue() : nullptr;
  if (wanted != nullptr && fold_ > 1) {
    folded_epilogue_ = *wanted;
    wanted = &folded_epilogue_;
    float* repeated = folded_operands_.data();
    for (const float** operand : {&folded_epilogue_.scale, &folded_epilogue_.bias, &folded_epilogue_.slope}) {
      if (*operand == nullptr) continue;
      const float* once = std::exchange(*operand, repeated);
      for (Index pixel = 0; pixel < fold_; ++pixel)
        repeated = std::copy_n(once, groups_ * results_, repeated);
    }
  }
  // Writing what is there already would take the line out of the other threads' caches.
  if (epilogue_ != wanted) epilogue_ = wanted;
}

DepthwiseRow RowFilter::work_for(Index place, std::span<const FilterRow> rows, Range pixels, float* filters,
                                 float* result, Prefetch* prefetch) const {
  DepthwiseRow work = phases_[place].row;
  const Index cell_pixels = fold_ * axes_[2].cell_size;
  work.lanes.picks = picks_.data();
  work.rows = rows;
  work.prefetch = prefetch;
  work.cells = cell_pixels == 1 ? pixels.size() : ceil_div(pixels.size() - place, cell_pixels);
  const Index first_column =
      (backward_ ? pixels.begin / axes_[2].cell_size : pixels.begin * axes_[2].data_stride) +
      phases_[place].first_offset;
  work.first_inside = -first_column;
  work.last_inside = data_space_[2] - 1 - first_column;
  work.filters = filters + phases_[place].filters_at;
  work.result = result + place * lanes_.channels;
  return work;
}

// One description serves both passes, and each only reads the factor that it is given as constant.

void RowFilter::slide(std::span<const FilterRow> rows, Range pixels, const float* filters,
                      const RowTarget& target, Prefetch* prefetch) const {
  for (Index place = 0; place < std::ssize(phases_); ++place) {
    DepthwiseRow work = work_for(place, rows, pixels, const_cast<float*>(filters), target.pixels, prefetch);
    work.epilogue = target.epilogue;
    work.first_element = target.first_element + place * lanes_.channels;
    phases_[place].loops->slide(work);
  }
}

void RowFilter::pair(std::span<const FilterRow> rows, Range pixels, const float* x, float* sums,
                     Prefetch* prefetch) const {
  for (Index place = 0; place < std::ssize(phases_); ++place)
    phases_[place].loops->pair(work_for(place, rows, pixels, sums, const_cast<float*>(x), prefetch));
}

}  // namespace lamina::cpu
