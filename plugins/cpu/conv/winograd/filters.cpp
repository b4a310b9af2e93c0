#include "conv/winograd/filters.hpp"

namespace lamina::cpu {
namespace {

constexpr Index taps = 9;
constexpr Index piece_rows = 16;

using Piece = std::array<float, piece_rows * taps * widest_panel_of_all>;

}  // namespace

WinogradFilters::WinogradFilters(const Value& weights, Use use, const CpuDevice& device,
                                 const WinogradTransforms& transforms, Index tile)
    : device_(&device), transforms_(transforms), side_(tile + 2) {
  const FilterStrides stride(weights);
  const bool outputs_across = use != Use::input_grad;
  depth_ = weights.shape[outputs_across ? 1 : 0];
  matrix_.columns = weights.shape[outputs_across ? 0 : 1];
  matrix_.column_stride = outputs_across ? stride.output : stride.input;
  matrix_.panel = products_for(device.simd().set).panel_for(matrix_.columns);
  matrix_.set = device.simd().set;
  for (const Index row : spaced(depth_, outputs_across ? stride.input : stride.output)) {
    // Both gradients slide over dy, which meets the filters turned by half a circle.
    for (Index tap = 0; tap < taps; ++tap)
      matrix_.rows.push_back(row + stride.tap * (use == Use::forward ? tap : taps - 1 - tap));
  }
}

template <class Visit>
void WinogradFilters::for_each_piece(Visit visit) const {
  const Index pieces = ceil_div(depth_, piece_rows);
  const int workers = device_->workers_for(floats());
  device_->parallel(workers, [&](Index worker) {
    const Range mine = Range{0, matrix_.panels() * pieces}.share(worker, workers);
    for (Index piece = mine.begin; piece < mine.end; ++piece) {
      const Index panel_number = piece / pieces;
      const Index first = piece % pieces * piece_rows;
      visit(panel_number, Range{first * taps, std::min(first + piece_rows, depth_) * taps},
            panel_number * panel_floats() + first * panel());
    }
  });
}

void WinogradFilters::transform(const float* weights, float* transformed) const {
  for_each_piece([&](Index panel_number, Range rows, Index offset) {
    alignas(line_bytes) Piece piece;
    matrix_.gather(weights, panel_number, rows, piece.data());
    transforms_.filter(
        {.source = {piece.data(), taps * panel(), 3 * panel(), panel()},
         .target = {transformed + offset, panel(), side_ * position_floats(), position_floats()},
         .tiles = rows.size() / taps,
         .channels = panel()});
  });
}

void WinogradFilters::transform_back(float* sums, Index workers, Index stride, float* weight_grad) const {
  for_each_piece([&](Index panel_number, Range rows, Index offset) {
    const Index tiles = rows.size() / taps;
    for (Index position = 0; position < side_ * side_; ++position) {
      add_partial_sums(sums + position * position_floats() + offset, tiles * panel(), workers, stride);
    }
    alignas(line_bytes) Piece piece;
    transforms_.filter_adjoint(
        {.source = {sums + offset, panel(), side_ * position_floats(), position_floats()},
         .target = {piece.data(), taps * panel(), 3 * panel(), panel()},
         .tiles = tiles,
         .channels = panel()});
    matrix_.scatter(piece.data(), panel_number, rows, weight_grad);
  });
}

}  // namespace lamina::cpu
