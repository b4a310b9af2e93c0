#include "conv/direct/slide.hpp"

#include "conv/row_target.hpp"

namespace lamina::cpu {

Slide::Slide(Writer writer, DirectFilters filters, const Bands& bands, const Operand& data, bool pairs,
             const Products& simd, WorkspaceLayout& layout)
    : writer_(std::move(writer)),
      filters_(std::move(filters)),
      data_(&data),
      simd_(simd),
      multiply_(pairs ? simd.multiply_pairs : simd.multiply),
      channels_(writer_.extents().channels) {
  const Epilogue* epilogue = writer_.epilogue();
  finishes_ = epilogue != nullptr && bands.cell_pixels() == 1 && (pairs || is_exact(epilogue));
  // Unfinished sums can wait in the tensor only if it holds floats.
  if (!finishes_ || epilogue->tensor.stored != DType::f32)
    result_at_ = layout.reserve(bands.result_pixels(bands.cells_across()) * channels_);

  for (const Index row : bands.row_offsets()) {
    for (Index cell = 0; cell < bands.cells_across(); ++cell)
      data_cells_.push_back((row + cell * bands.cell_step()) * data.pitch());
  }
  result_cells_ = spaced(std::ssize(data_cells_), bands.cell_size(2) * channels_);

  Index filter_row = 0;
  for (const Phase& phase : bands.phases()) {
    const Index together = filters_.rows_in_tap() == data.pitch() ? bands.adjacent_taps(phase) : 1;
    PhaseProduct& product = phases_.emplace_back(
        PhaseProduct{.depth = together * filters_.rows_in_tap(),
                     .filters_at = filter_row * filters_.panel_width(),
                     .result_at = bands.phase_offset(phase, bands.cells_across()) * channels_});
    for (Index i = 0; i < std::ssize(phase.taps); i += together)
      product.runs.push_back(phase.taps[i].offset * data.pitch());
    filter_row += std::ssize(phase.taps) * filters_.rows_in_tap();
  }
}

Index Slide::tiles(const Block& block) const {
  return simd_.tiles(block.rows * block.columns, filters_.panel_width()) * std::ssize(filters_.panels()) *
         std::ssize(phases_);
}

void Slide::begin(const Arguments& arguments, const float* packed_filters) {
  writer_.begin(arguments);
  packed_ = packed_filters;
}

void Slide::multiply(const Block& block, float* buffers, const DirectFilters::Panel& panel, Range cells,
                     bool cold, Prefetch* prefetch) const {
  const Index first_element = block.result.begin * channels_ + panel.first_channel;
  float* const result =
      result_at_ ? buffers + *result_at_ + panel.first_channel : writer_.in_place() + first_element;
  for (const PhaseProduct& phase : phases_) {
    multiply_({.columns = panel.columns,
               .panel = filters_.panel_width(),
               .a = data_->for_channel_sums(buffers, block.data.begin) + panel.group * filters_.rows_in_tap(),
               .a_rows = std::span(data_cells_).subspan(cells.begin, cells.size()),
               .a_runs = phase.runs,
               .depth = phase.depth,
               .b = packed_ + panel.at + phase.filters_at,
               .b_step = filters_.panel_width(),
               .b_streams = cold,
               .c = result + phase.result_at,
               .c_rows = &result_cells_[cells.begin],
               .epilogue = finishes_ ? writer_.epilogue() : nullptr,
               .first_element = first_element,
               .first_channel = panel.first_channel,
               .prefetch = prefetch});
  }
}

void Slide::write(Index worker, const Line& line, float* buffers) {
  writer_.write(worker, line.pixels, buffers + result_at_.value_or(0) + line.place * channels_);
}

}  // namespace lamina::cpu
