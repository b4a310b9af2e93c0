#pragma once

#include <optional>

#include <lamina/ops.hpp>

namespace lamina {

/// A region of a copy, in row-major offsets. A reshape on either side leaves it as it is.
struct FlatRegion {
  enum Side : std::uint8_t { from, to };
  using Pair = std::array<Index, 2>;  ///< By `Side`.

  struct Loop {
    Index extent = 1;
    Pair strides{};
  };

  Value source;
  Pair origins{};
  std::vector<Loop> loops;
};

/// The regions of a copy that are not empty.
[[nodiscard]] std::vector<FlatRegion> flat_regions(const Node& copy);

/// Regions that do what `reader` does, straight from the sources of `writers`, which made the tensor that it
/// reads. Nothing if it reads what they leave out, or if that takes more than `most` regions.
[[nodiscard]] std::optional<std::vector<FlatRegion>> read_through(const FlatRegion& reader,
                                                                  std::span<const FlatRegion> writers,
                                                                  std::size_t most);

/// The region along the axes of its source and of a target of this shape, if each loop keeps to one of each.
[[nodiscard]] std::optional<CopyRegion> along_axes(FlatRegion region, const Shape& target);

}  // namespace lamina
