#include "conv/winograd/filters.hpp"

#include "simd/tap_product.hpp"

namespace lamina::cpu {
namespace {

/// The blocks of one group. `filter` gives the small filter for a part of the rows and a part of the columns.
template <class Filter>
std::vector<FilterBlock> first_blocks(Index row_parts, Index column_parts, Index stacked, Index taps,
                                      Filter filter) {
  std::vector<FilterBlock> blocks;
  for (Index column = 0; column < column_parts; ++column) {
    for (Index row = 0; row < row_parts; row += stacked) {
      FilterBlock block{.row_channel = row,
                        .column_channel = column,
                        .is_first = blocks.empty() || blocks.back().column_channel != column};
      for (Index part = row; part < row + stacked; ++part) {
        const SmallFilter& small = block.parts.emplace_back(filter(part, column));
        block.has_last_row |= small.down.end == taps;
        block.has_last_column |= small.across.end == taps;
      }
      if (!std::ranges::all_of(block.parts, &SmallFilter::empty)) blocks.push_back(std::move(block));
    }
  }
  return blocks;
}

}  // namespace

WinogradFilters::WinogradFilters(const ConvProblem& problem, const Folding& folding, Use use,
                                 const CpuDevice& device, FilterShape shape)
    : device_(&device),
      transforms_(winograd_for(device.simd().set, folding.form)),
      taps_(element_count(problem.conv.window.kernel)) {
  const bool for_result = use == Use::result;
  const Value& weights = for_result ? problem.weights : problem.weight_grad;
  const FilterStrides stride(weights);
  const Index groups = problem.conv.groups;
  const Index outputs = weights.shape[0] / groups;
  const bool outputs_across = !(for_result && problem.backward);
  channels_ = outputs_across ? weights.shape[1] : outputs;
  group_stride_ = outputs * stride.output;
  matrix_.columns = outputs_across ? outputs : weights.shape[1];
  matrix_.column_stride = outputs_across ? stride.output : stride.input;
  matrix_.set = device.simd().set;
  matrix_.panel = shape == FilterShape::narrow ? TapProduct::vectors * device.simd().lanes
                                               : products_for(device.simd().set).panel_for(matrix_.columns);
  for (const Index row : spaced(channels_, outputs_across ? stride.input : stride.output)) {
    for (Index tap = 0; tap < taps_; ++tap) matrix_.rows.push_back(row + tap * stride.tap);
  }

  const Index row_parts = folding.parts(for_result ? &FoldedAxis::data : &FoldedAxis::result);
  const Index column_parts = folding.parts(for_result ? &FoldedAxis::result : &FoldedAxis::data);
  const bool stacks = shape == FilterShape::stacked && stacks_parts(groups, channels_);
  blocks_.assign(groups, first_blocks(row_parts, column_parts, stacks ? row_parts : 1, folding.form.taps,
                                      [&](Index row, Index column) {
                                        return for_result ? folding.filter(column, row)
                                                          : folding.filter(row, column);
                                      }));
  for (Index group = 0; group < groups; ++group) {
    for (FilterBlock& block : blocks_[group]) {
      block.row_channel = (block.row_channel * groups + group) * channels_;
      block.column_channel = (block.column_channel * groups + group) * columns();
    }
  }
}

Index WinogradFilters::pieces(Index most_channels) const {
  return groups() * panels() * ceil_div(channels_, most_channels);
}

WinogradFilters::Piece WinogradFilters::piece(Index number, Index most_channels) const {
  const Index in_panel = ceil_div(channels_, most_channels);
  return {.group = number / in_panel / panels(),
          .panel = number / in_panel % panels(),
          .channels = Range{0, channels_}.share(number % in_panel, in_panel)};
}

Index WinogradFilters::offset(const Piece& piece) const {
  return (piece.group * panels() + piece.panel) * matrix_.panel_floats() +
         piece.channels.begin * channel_floats();
}

void WinogradFilters::pack(const float* weights, float* packed) const {
  constexpr Index most_channels = 64;
  device_->parallel(pieces(most_channels), [&](Index number) {
    const Piece some = piece(number, most_channels);
    gather(weights, some, packed + offset(some));
  });
}

void WinogradFilters::gather(const float* weights, const Piece& piece, float* taps) const {
  matrix_.gather(weights + piece.group * group_stride_, piece.panel,
                 {piece.channels.begin * taps_, piece.channels.end * taps_}, taps);
}

void WinogradFilters::scatter(const float* taps, const Piece& piece, float* weight_grad) const {
  matrix_.scatter(taps, piece.panel, {piece.channels.begin * taps_, piece.channels.end * taps_},
                  weight_grad + piece.group * group_stride_);
}

PositionRow WinogradFilters::describe(const Piece& piece, const SmallFilter& filter, Index row,
                                      Index step) const {
  const auto in_floats = [&](TapSpan span) { return TapSpan{span.begin, span.end, span.step * panel()}; };
  return {.row = row,
          .filters = piece.channels.size(),
          .width = panel(),
          .down = in_floats(filter.down),
          .across = in_floats(filter.across),
          .filter = channel_floats(),
          .position = step};
}

void WinogradFilters::transform(const Piece& piece, const SmallFilter& filter, Index row, const float* taps,
                                float* positions, Index step) const {
  transforms_.filter(describe(piece, filter, row, step), taps + filter.first * panel(), positions);
}

void WinogradFilters::transform_back(const Piece& piece, const SmallFilter& filter, Index row,
                                     const float* positions, Index step, float* taps) const {
  transforms_.filter_adjoint(describe(piece, filter, row, step), positions, taps + filter.first * panel());
}

}  // namespace lamina::cpu
