#include "conv/direct/filters.hpp"

#include <map>

namespace lamina::cpu {

DirectFilters::DirectFilters(const Value& weights, Index groups, bool backward, const Bands& bands,
                             bool pairs, const CpuDevice& device)
    : device_(&device),
      packers_(packers_for(device.simd().set)),
      pairs_(pairs),
      tensor_floats_(weights.size()) {
  const FilterStrides stride(weights);
  const Index filters = weights.shape[0] / groups;
  const Index depth = backward ? filters : weights.shape[1];
  group_stride_ = filters * stride.output;
  matrix_.columns = backward ? weights.shape[1] : filters;
  matrix_.column_stride = backward ? stride.input : stride.output;
  matrix_.panel = products_for(device.simd().set).panel_for(matrix_.columns);

  std::map<Index, Index> turns;  // Of each tap.
  for (const Phase& phase : bands.phases()) {
    for (const StencilTap& tap : phase.taps) turns.emplace(tap.tap, taps_++);
  }
  const Index terms_in_row = pairs ? 2 : 1;
  rows_in_tap_ = ceil_div(depth, terms_in_row);
  rows_ = taps_ * rows_in_tap_;
  for (Index channel = 0; channel < depth; ++channel) {
    for (const auto& [tap, turn] : turns) {
      matrix_.rows.push_back(channel * (backward ? stride.output : stride.input) + tap * stride.tap);
      places_.push_back(turn * rows_in_tap_ * terms_in_row + channel);
    }
  }
  for (Index group = 0; group < groups; ++group) {
    for (Index column = 0; column < matrix_.columns; column += panel_width()) {
      panels_.push_back({group, group * matrix_.columns + column,
                         std::min(panel_width(), matrix_.columns - column), floats()});
    }
  }
}

template <class Visit>
void DirectFilters::for_each_piece(Visit visit) const {
  if (taps_ == 0) return;
  // Whole channels, an even number of them, so that no two threads share a pair.
  const Index piece_rows = round_up(ceil_div(256, taps_), 16) * taps_;
  const Index all_rows = std::ssize(matrix_.rows);
  const Index panels = std::ssize(panels_);
  const Index down = ceil_div(all_rows, piece_rows);
  // The pieces follow the tensor's order, which the processor then fetches ahead.
  const bool across_first = matrix_.column_stride < matrix_.rows.back();
  const int workers = device_->workers_for(floats());
  device_->parallel(workers, [&](Index worker) {
    const Range mine = Range{0, panels * down}.share(worker, workers);
    for (Index piece = mine.begin; piece < mine.end; ++piece) {
      const Index number = across_first ? piece % panels : piece / down;
      const Index first = (across_first ? piece / panels : piece % down) * piece_rows;
      const Index within_group = number % matrix_.panels();
      PanelRows rows = matrix_.panel_rows(within_group, {first, std::min(first + piece_rows, all_rows)});
      rows.places = &places_[first];
      visit(rows, panels_[number].group * group_stride_ + matrix_.panel_start(within_group),
            panels_[number].at);
    }
  });
}

void DirectFilters::pack(const float* weights, float* packed) const {
  for_each_piece([&](const PanelRows& rows, Index start, Index at) {
    (pairs_ ? packers_.gather_pairs : packers_.gather)(weights + start, rows, packed + at);
  });
}

void DirectFilters::unpack(float* sums, Index copies, Index stride, float* weight_grad) const {
  const Index covered = std::ssize(panels_) / matrix_.panels() * matrix_.columns * rows_;
  if (covered < tensor_floats_) std::fill_n(weight_grad, tensor_floats_, 0.F);
  for_each_piece([&](const PanelRows& rows, Index start, Index at) {
    const Index channels = std::ssize(rows.offsets) / taps_;
    for (const Index place : std::span(rows.places, taps_))
      add_partial_sums(sums + at + place * panel_width(), channels * panel_width(), copies, stride);
    packers_.scatter(sums + at, rows, weight_grad + start);
  });
}

}  // namespace lamina::cpu
