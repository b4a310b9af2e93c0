#include "conv/filters.hpp"

namespace lamina::cpu {
namespace {

/// Rows that move together, so that their part of a panel stays in the first-level cache.
constexpr Index rows_together = 72;

/// Calls `visit(offset in the tensor, offset in the packed rows)` for each element.
template <class Visit>
void for_each_element(const FilterMatrix& matrix, Index panel_number, Range some_rows, Visit visit) {
  const Index panel = matrix.panel;
  const Index first_column = panel_number * panel;
  const Index columns = std::min(panel, matrix.columns - first_column);
  const Index* rows = matrix.rows.data() + some_rows.begin;
  for (Index first = 0; first < some_rows.size(); first += rows_together) {
    const Index last = std::min(first + rows_together, some_rows.size());
    for (Index column = 0; column < columns; ++column) {
      const Index start = (first_column + column) * matrix.column_stride;
#pragma GCC unroll 4
      for (Index row = first; row < last; ++row) visit(start + rows[row], row * panel + column);
    }
  }
}

}  // namespace

void FilterMatrix::gather(const float* tensor, Index panel_number, Range some_rows, float* packed) const {
  if ((panel_number + 1) * panel > columns) std::fill_n(packed, some_rows.size() * panel, 0.F);
  for_each_element(*this, panel_number, some_rows, [=](Index from, Index to) { packed[to] = tensor[from]; });
}

void FilterMatrix::scatter(const float* packed, Index panel_number, Range some_rows, float* tensor) const {
  for_each_element(*this, panel_number, some_rows, [=](Index to, Index from) { tensor[to] = packed[from]; });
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
