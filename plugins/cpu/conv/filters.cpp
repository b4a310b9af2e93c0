#include "conv/filters.hpp"

namespace lamina::cpu {

void FilterMatrix::gather(const float* tensor, Index panel_number, Range some_rows, float* packed) const {
  packers_for(set).gather(tensor + panel_start(panel_number), panel_rows(panel_number, some_rows), packed);
}

void FilterMatrix::scatter(const float* packed, Index panel_number, Range some_rows, float* tensor) const {
  packers_for(set).scatter(packed, panel_rows(panel_number, some_rows), tensor + panel_start(panel_number));
}

PanelRows FilterMatrix::panel_rows(Index panel_number, Range some_rows) const {
  return {.offsets = std::span(rows).subspan(some_rows.begin, some_rows.size()),
          .column_stride = column_stride,
          .columns = std::min(panel, columns - panel_number * panel),
          .panel = panel};
}

FilterStrides::FilterStrides(const Value& weights)
    : output(strides(weights)[0]), input(strides(weights)[1]), tap(strides(weights).back()) {}

std::vector<Index> spaced(Index count, Index step) {
  std::vector<Index> offsets(count);
  for (Index i = 0; i < count; ++i) offsets[i] = i * step;
  return offsets;
}

void add_partial_sums(float* first, Index floats, Index workers, Index stride) {
  for (Index worker = 1; worker < workers; ++worker) {
    std::transform(first, first + floats, first + worker * stride, first, std::plus{});
  }
}

}  // namespace lamina::cpu
