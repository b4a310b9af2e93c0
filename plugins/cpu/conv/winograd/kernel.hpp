#pragma once

#include "conv/winograd/filters.hpp"
#include "conv/winograd/tile_ports.hpp"

// Winograd convolution, in all three directions.
//
// A block of tiles is read and transformed, multiplied position by position, transformed back and written.
// The weight gradient multiplies the same transformed dy by transformed tiles of x, so when both gradients
// run together they share that work.

namespace lamina::cpu {

/// All but how the filters meet the tiles, and how the threads share the work.
class WinogradKernel : public ConvKernel {
 public:
  WinogradKernel(const Node& node, const CpuDevice& device, WinogradForm form)
      : ConvKernel(node, device), folding_(ConvProblem(node), form) {}

  [[nodiscard]] std::string variant() const override;

 protected:
  /// The tiles of one block.
  struct Tiles {
    const TileBlock* block = nullptr;
    float* data = nullptr;
    float* result = nullptr;  ///< First x's, if there is a weight gradient.
  };

  /// Some of a block's matrix at one position, in panels.
  struct Matrix {
    const FilterBlock* block = nullptr;
    Range rows;
    Range columns;
    Index panel_floats = 0;
  };

  /// Sets up all that is below.
  void set_up(const Node& node, Tiling tiling, FilterShape shape);
  void begin(const Arguments& arguments);

  [[nodiscard]] Index side() const { return folding_.form.side; }
  [[nodiscard]] Index tile_floats(const ConvProblem& problem) const;
  [[nodiscard]] Index tiles_floats() const {
    return data_tiles_->floats() + result_tiles_->floats() + line_floats;
  }
  [[nodiscard]] Tiles tiles_in(float* space, const TileBlock& block) const {
    return {&block, space, space + data_tiles_->floats()};
  }
  /// The room that a worker needs for `read` and `write`.
  [[nodiscard]] Index staged_floats() const;

  /// `follows` says that the worker has just read the row before these in the list.
  void read(Index worker, const Tiles& tiles, Range rows, bool follows, float* staged);
  void write(Index worker, const Tiles& tiles, Range rows, float* staged, std::optional<Range> channels = {});

  /// Adds the product of the data and the filters to the result, which the first rows of a first block set.
  void slide(const Tiles& tiles, Index row, Index column, const Matrix& matrix, const float* filters,
             Prefetch* prefetch, bool streams = false) const;
  /// Sums the products of x and the data over the tiles.
  void pair(const Tiles& tiles, Index row, Index column, const Matrix& matrix, float* sums, bool accumulate,
            Prefetch* prefetch) const;

  Folding folding_;
  std::unique_ptr<Tiling> tiling_;
  std::unique_ptr<TileReader> data_;
  // For the result:
  std::unique_ptr<TileWriter> writer_;
  std::unique_ptr<WinogradFilters> filters_;
  // For the weight gradient:
  std::unique_ptr<TileReader> x_;
  std::unique_ptr<WinogradFilters> sums_;
  std::size_t weight_grad_output_ = 0;
  std::unique_ptr<TileBuffer> data_tiles_;
  std::unique_ptr<TileBuffer> result_tiles_;

 private:
  std::vector<Index> channel_rows_;
  std::vector<Index> sum_rows_;
};

/// Resident filters are read once a block, which takes this many tiles to pay for.
inline constexpr Index fewest_tiles_in_resident_block = 24;
inline constexpr Index tiles_in_streamed_block = 128;

/// Each thread takes blocks of its own through filters that were transformed beforehand, and stay in the
/// cache.
[[nodiscard]] Offer make_resident_winograd(const Node& node, const CpuDevice& device, WinogradForm form);
/// The threads share large blocks and split the filters, which they transform as they go.
[[nodiscard]] Offer make_streamed_winograd(const Node& node, const CpuDevice& device, WinogradForm form);
/// For the result of a 3x3 convolution with few tiles: the threads split its channels, and transform the
/// filters in small pieces.
[[nodiscard]] Offer make_split_winograd(const Node& node, const CpuDevice& device, WinogradForm form);

}  // namespace lamina::cpu
