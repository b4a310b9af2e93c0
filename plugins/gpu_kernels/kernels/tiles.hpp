#pragma once

#include "runtime/profile.hpp"

// How a product is cut up: see text/product.kernel.

namespace lamina::gpu {

struct ProductShape {
  Index batches = 1;
  Index rows = 1;
  Index columns = 1;
  Index outer = 1;  ///< The depth is `outer` runs of `inner` steps.
  Index inner = 1;
  Index lanes = 1;
  bool padded = false;  ///< Reading the left operand has a branch.

  [[nodiscard]] Index depth() const { return outer * inner; }
  /// In multiply-adds. A shallow product costs what writing its result does.
  [[nodiscard]] Index work() const { return batches * rows * columns * std::max<Index>(depth(), 32); }
  [[nodiscard]] Index vectors() const { return ceil_div(columns, lanes); }
};

struct Tile {
  Index rows = 1;     ///< An item's.
  Index columns = 1;  ///< An item's, in vectors.
  Index group_rows = 1;
  Index group_columns = 1;
  Index stage_depth = 0;  ///< 0 uses no shared memory.

  [[nodiscard]] std::string name() const;
  /// For one slice of the depth.
  [[nodiscard]] Index groups(const ProductShape& shape) const;
  /// The widths of the shared arrays. The rows are padded, so that a column's floats lie in different banks.
  [[nodiscard]] Index staged_rows() const { return rows * group_rows + 4; }
  [[nodiscard]] Index staged_vectors() const { return columns * group_columns; }

  bool operator==(const Tile&) const = default;
};

/// The tiles worth timing that the device's limits allow. The first is the one to use untimed.
[[nodiscard]] std::vector<Tile> tiles_for(const Profile& profile, const ProductShape& shape);

/// How much of the depth one item sums. It depends on no timing, so the order of every sum is fixed.
[[nodiscard]] Index slice_depth(const Profile& profile, const ProductShape& shape);

}  // namespace lamina::gpu
