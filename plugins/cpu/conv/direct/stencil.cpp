#include "conv/direct/stencil.hpp"

namespace lamina::cpu {

StencilAxis::StencilAxis(const Window& window, std::size_t axis, bool backward, Index result_extent)
    : data_stride(backward ? 1 : window.stride[axis]), kernel(window.kernel[axis]) {
  const Index result_stride = backward ? window.stride[axis] : 1;
  cells = ceil_div(result_extent, result_stride);
  cell_size = std::min(result_stride, result_extent);
  phases.assign(cell_size, {});
  for (Index tap = 0; tap < kernel; ++tap) {
    const Index shift = tap * window.dilation[axis] - window.pad_before[axis];
    const Index phase = (shift % result_stride + result_stride) % result_stride;
    if (phase < cell_size) phases[phase].push_back({tap, backward ? (phase - shift) / result_stride : shift});
  }
  for (std::vector<StencilTap>& taps : phases) std::ranges::sort(taps, {}, &StencilTap::offset);
}

void StencilAxis::stage_for(Index band_cells) {
  std::vector<Index*> offsets;
  for (std::vector<StencilTap>& taps : phases) {
    for (StencilTap& tap : taps) offsets.push_back(&tap.offset);
  }
  std::ranges::sort(offsets, {}, [](const Index* offset) { return *offset; });

  const Index span = (band_cells - 1) * data_stride + 1;
  for (Index* offset : offsets) {
    if (pieces.empty() || *offset > pieces.back().end) pieces.push_back({*offset, *offset});
    staged += *offset + span - pieces.back().end;
    pieces.back().end = *offset + span;
    *offset = staged - span;
    needed.resize(staged);
    for (Index cell = 0; cell < band_cells; ++cell) needed[*offset + cell * data_stride] = true;
  }
}

}  // namespace lamina::cpu
