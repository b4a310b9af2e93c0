#pragma once

#include "simd/epilogue.hpp"

namespace lamina::cpu {

/// Winograd's F(tile x tile, taps x taps), whose result is At [(G filter Gt) * (Bt data B)] A.
struct WinogradForm {
  static constexpr Index widest = 8;

  Index side = 0;  ///< Of a transformed tile: 4, 6 or 8.
  Index taps = 0;  ///< From 2 to one less than the side.

  [[nodiscard]] Index tile() const { return side - taps + 1; }
  [[nodiscard]] Index positions() const { return side * side; }
};

/// Tiles that lie side by side on some lines of pixels, and where they lie when transformed.
struct TileSeries {
  Index count = 0;
  Index channels = 0;
  Index first_channel = 0;  ///< In an epilogue's arrays.

  Index start = 0;    ///< The offset of the first tile's first column in each line.
  Index column = 0;   ///< From one column to the next.
  Index advance = 0;  ///< Columns from one tile to the next.
  Index width = 0;    ///< A tile's columns past these count as zero, and are not written.
  /// So do those outside these, which count from the first tile's first.
  Index first_column = 0;
  Index end_column = 0;

  float* transformed = nullptr;
  Index tile = 0;      ///< From one transformed tile to the next.
  Index position = 0;  ///< From one of its positions to the next.
  /// The data's channels may lie in blocks, this far apart.
  static constexpr Index block_channels = 64;
  Index block = block_channels;
};

using SourceLines = std::array<const float*, WinogradForm::widest>;
/// Offsets in a tensor. A line with a negative one is not written.
using TargetLines = std::array<Index, WinogradForm::widest>;

/// The taps of a small filter that are not zero along one axis, and their distance in memory.
struct TapSpan {
  Index begin = 0;
  Index end = 0;
  Index step = 0;
};

/// One row of positions of some transformed filters. A tap or a position is `width` floats, which are whole
/// vectors, and at each position the filters lie one after another.
struct PositionRow {
  Index row = 0;
  Index filters = 0;
  Index width = 0;
  TapSpan down;
  TapSpan across;
  Index filter = 0;    ///< From one filter's taps to the next one's.
  Index position = 0;  ///< From one position to the next.
};

struct WinogradTransforms {
  using FromPixels = void (*)(const SourceLines&, const TileSeries&);

  FromPixels data;            ///< By Bt.
  FromPixels result_adjoint;  ///< By A.
  /// By At.
  void (*result)(const TileSeries&, const Epilogue&, const TargetLines&);
  /// By G. `taps` is the first that is not zero.
  void (*filter)(const PositionRow&, const float* taps, float* positions);
  /// By Gt. It adds to the taps.
  void (*filter_adjoint)(const PositionRow&, const float* positions, float* taps);
};

[[nodiscard]] WinogradTransforms winograd_for(InstructionSet set, WinogradForm form);

}  // namespace lamina::cpu
