#include "conv/direct/weight_grad.hpp"

namespace lamina::cpu {
namespace {

OperandForms partner_forms(const Bands& bands, const DirectFilters& sums, bool pairs, Index lanes) {
  if (pairs) return {.pixel_distance = bands.cell_size(2), .disjoint = true};
  return {.lies_as_tensor = bands.cell_pixels() == 1 && sums.panels().back().columns % lanes == 0};
}

}  // namespace

WeightGrad::WeightGrad(Reader partner, DirectFilters sums, const Bands& bands, const Operand& data,
                       bool pairs, const CpuDevice& device, WorkspaceLayout& layout)
    : sums_(std::move(sums)),
      data_(&data),
      simd_(products_for(device.simd().set)),
      cells_in_term_(pairs ? 2 : 1),
      row_cells_(round_up(bands.cells_across(), cells_in_term_)),
      partner_(std::move(partner), partner_forms(bands, sums_, pairs, simd_.lanes),
               bands.result_pixels(row_cells_), device.simd().set, layout),
      data_step_((bands.is_flat() ? 1 : cells_in_term_ * bands.cell_step()) * data.channels()),
      partner_step_(bands.cell_size(2) * partner_.channels()),
      sum_rows_(spaced(sums_.rows(), sums_.panel_width())) {
  for (const Index row : bands.row_offsets()) data_runs_.push_back(row * data.channels());
  for (const Phase& phase : bands.phases()) {
    const Index first_row = std::ssize(data_rows_);
    for (const StencilTap& tap : phase.taps) {
      for (Index channel = 0; channel < sums_.rows_in_tap(); ++channel)
        data_rows_.push_back(tap.offset * data.channels() + channel);
    }
    phases_.push_back({{first_row, std::ssize(data_rows_)},
                       bands.phase_offset(phase, row_cells_ / cells_in_term_) * partner_.channels()});
  }
}

Index WeightGrad::tiles() const {
  return simd_.tiles(sums_.rows(), sums_.panel_width()) * std::ssize(sums_.panels());
}

void WeightGrad::multiply(const Block& block, const float* buffers, const DirectFilters::Panel& panel,
                          Range rows, float* sums, bool accumulate, Prefetch* prefetch) const {
  for (const PhaseProduct& phase : phases_) {
    const Range part{std::max(rows.begin, phase.rows.begin), std::min(rows.end, phase.rows.end)};
    if (part.size() <= 0) continue;
    (cells_in_term_ == 2 ? simd_.multiply_pairs : simd_.multiply)(
        {.columns = panel.columns,
         .panel = sums_.panel_width(),
         .a = data_->for_pixel_sums(buffers, block.data.begin) + panel.group * sums_.rows_in_tap(),
         .a_rows = std::span(data_rows_).subspan(part.begin, part.size()),
         .a_runs = std::span(data_runs_).first(block.rows),
         .depth = ceil_div(block.columns, cells_in_term_),
         .a_step = data_step_,
         .b = partner_.for_pixel_sums(buffers, block.result.begin) + phase.partner_at + panel.first_channel,
         .b_step = partner_step_,
         .c = sums + panel.at,
         .c_rows = &sum_rows_[part.begin],
         .accumulate = accumulate,
         .c_streams = true,
         .prefetch = prefetch});
  }
}

}  // namespace lamina::cpu
