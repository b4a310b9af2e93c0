#pragma once

#include "conv/filters.hpp"
#include "conv/winograd/folding.hpp"

namespace lamina::cpu {

/// At each position of a tile, a matrix that leads from some of the tile's channels to others. For the result
/// its rows are a slice's channels and its columns a phase's; for the weight gradient, the other way round.
struct FilterBlock {
  Index row_channel = 0;  ///< The first of each, in a transformed tile.
  Index column_channel = 0;
  std::vector<SmallFilter>
      parts;              ///< Narrow slices or phases are stacked, to make one matrix worth its while.
  bool is_first = false;  ///< Of those with these columns.
  /// The last row or column of positions depends only on a small filter's last taps, which it may lack.
  bool has_last_row = false;
  bool has_last_column = false;

  [[nodiscard]] bool meets(Index row, Index column, Index side) const {
    return (has_last_row || row < side - 1) && (has_last_column || column < side - 1);
  }
};

/// A product over few channels spends too much of its time on storing its sums.
[[nodiscard]] constexpr bool stacks_parts(Index groups, Index channels) {
  return groups == 1 && channels <= 32;
}

enum class FilterShape : std::uint8_t {
  wide,     ///< Panels fill a register tile, and each block has one part.
  stacked,  ///< The same, but narrow parts are stacked.
  narrow,   ///< Panels are those of a `TapProduct`.
};

/// A folded convolution's filters, or their gradient. They move in pieces: some channels of one panel of one
/// group, with each channel's taps in order.
class WinogradFilters {
 public:
  enum class Use : std::uint8_t { result, weight_grad };

  struct Piece {
    Index group = 0;
    Index panel = 0;
    Range channels;
  };

  WinogradFilters(const ConvProblem& problem, const Folding& folding, Use use, const CpuDevice& device,
                  FilterShape shape);

  [[nodiscard]] Index groups() const { return std::ssize(blocks_); }
  [[nodiscard]] const std::vector<FilterBlock>& blocks(Index group) const { return blocks_[group]; }
  /// The rows of each part of a block.
  [[nodiscard]] Index channels() const { return channels_; }
  [[nodiscard]] Index columns() const { return matrix_.columns; }
  [[nodiscard]] Index panel() const { return matrix_.panel; }
  [[nodiscard]] Index panels() const { return matrix_.panels(); }

  /// All the pieces lie end to end, in the order of their numbers.
  [[nodiscard]] Index floats() const { return groups() * matrix_.floats(); }
  [[nodiscard]] Index channel_floats() const { return taps_ * panel(); }
  [[nodiscard]] Index pieces(Index most_channels) const;
  [[nodiscard]] Piece piece(Index number, Index most_channels) const;
  [[nodiscard]] Index offset(const Piece& piece) const;

  /// Gathers every piece.
  void pack(const float* weights, float* packed) const;
  void gather(const float* weights, const Piece& piece, float* taps) const;
  void scatter(const float* taps, const Piece& piece, float* weight_grad) const;

  /// Gives one row of positions, which lie `step` apart, for each channel of a piece.
  void transform(const Piece& piece, const SmallFilter& filter, Index row, const float* taps,
                 float* positions, Index step) const;
  /// Adds such a row's share to the taps.
  void transform_back(const Piece& piece, const SmallFilter& filter, Index row, const float* positions,
                      Index step, float* taps) const;

 private:
  [[nodiscard]] PositionRow describe(const Piece& piece, const SmallFilter& filter, Index row,
                                     Index step) const;

  const CpuDevice* device_;
  WinogradTransforms transforms_;
  Index taps_;
  Index channels_ = 0;
  Index group_stride_ = 0;  ///< In the weight tensor.
  FilterMatrix matrix_;     ///< Of one group, with a row for each tap of each channel.
  std::vector<std::vector<FilterBlock>> blocks_;
};

}  // namespace lamina::cpu
