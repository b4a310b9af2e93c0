#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// A series of small square matrices whose entries are runs of channels.
template <class T>
struct Tiles {
  T* data = nullptr;
  Index tile = 0;
  Index row = 0;
  Index column = 0;
};

struct TileTransform {
  Tiles<const float> source;
  Tiles<float> target;
  Index tiles = 0;
  Index channels = 0;
  bool zero_last_column = false;  ///< Of the source.
};

/// The transforms of Winograd's F(m x m, 3 x 3), whose tiles are n = m + 2 wide: the result is
/// At [(G filter Gt) * (Bt data B)] A. A target's entries may lie as close as `channels` apart.
struct WinogradTransforms {
  using Function = void (*)(const TileTransform&);

  Function data;            ///< n x n -> n x n, by Bt.
  Function filter;          ///< 3 x 3 -> n x n, by G.
  Function result;          ///< n x n -> m x m, by At.
  Function result_adjoint;  ///< m x m -> n x n, by A.
  Function filter_adjoint;  ///< n x n -> 3 x 3, by Gt.
};

/// The tile is 2 or 4.
[[nodiscard]] WinogradTransforms winograd_for(InstructionSet set, Index tile);

}  // namespace lamina::cpu
