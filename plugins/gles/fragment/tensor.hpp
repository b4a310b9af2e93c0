#pragma once

#include "fragment/codec.hpp"

// Where tensors lie. A *plane* is four channels of every sample: a grid of cells, one a sample, with a texel
// for each position. A *sheet* holds a grid of planes, and takes turns with others in a texture.

namespace lamina::gles {

inline constexpr Index lanes = 4;

struct Point {
  Index x = 0;
  Index y = 0;

  [[nodiscard]] Index area() const { return x * y; }
  [[nodiscard]] Point operator+(Point other) const { return {x + other.x, y + other.y}; }
  [[nodiscard]] Point operator*(Point other) const { return {x * other.x, y * other.y}; }
  bool operator==(const Point&) const = default;
};

/// A tensor of any rank as samples, channels, rows and columns, in the same row-major order.
struct Geometry {
  Index samples = 1;
  Index channels = 1;
  Point cell{1, 1};

  /// The shape first gets leading ones up to `rank`, as it does when it is broadcast.
  [[nodiscard]] static Geometry of(Shape shape, std::size_t rank = 0);

  [[nodiscard]] Index size() const { return samples * channels * cell.area(); }
  [[nodiscard]] Index planes() const { return ceil_div(channels, lanes); }
  /// The cells in a row of a plane. It depends on the samples alone, so that tensors agree on it.
  [[nodiscard]] Index columns() const { return static_cast<Index>(std::ceil(std::sqrt(samples))); }
  [[nodiscard]] Point plane_size() const { return cell * Point{columns(), ceil_div(samples, columns())}; }
  [[nodiscard]] Point cell_of(Index sample) const {
    return cell * Point{sample % columns(), sample / columns()};
  }

  /// Calls `visit(element, texel, lane)` for all that a plane holds.
  template <class Visit>
  void for_each_in(Index plane, const Visit& visit) const {
    for (Index sample = 0; sample < samples; ++sample) {
      const Point corner = cell_of(sample);
      for (Index lane = 0; lane < std::min(lanes, channels - plane * lanes); ++lane) {
        Index element = (sample * channels + plane * lanes + lane) * cell.area();
        for (Index y = 0; y < cell.y; ++y) {
          for (Index x = 0; x < cell.x; ++x) visit(element++, corner + Point{x, y}, lane);
        }
      }
    }
  }

  bool operator==(const Geometry&) const = default;
};

/// Where a part lies from the first, in planes: they fill a square of two by two.
[[nodiscard]] constexpr Point part_place(Index part) { return {part % 2, part / 2}; }
/// The planes that all the parts cover.
[[nodiscard]] inline Point spread_of(Format format) { return part_place(parts_of(format) - 1) + Point{1, 1}; }

struct Texture;

struct Sheet {
  Codec codec;
  Point size;
  Point plane_size;
  bool measured = false;              ///< Its codec is chosen anew at each upload.
  std::vector<std::uint8_t> entries;  ///< If it is a table, its texels, which stay from run to run.
  Index first_use = -1;               ///< Among the plan's actions.
  Index last_use = -1;
  Texture* texture = nullptr;

  /// Writes two numbers of 16 bits into a table.
  void set_entry(Point at, Index first, Index second);
};

struct Plane {
  Sheet* sheet = nullptr;
  Point origin;

  bool operator==(const Plane&) const = default;
};

/// Its planes may lie anywhere, so picking or reordering them makes another tensor for nothing.
struct Tensor {
  Geometry geometry;
  std::vector<Plane> planes;
  Extremes bounds = unbounded;  ///< What is certain, and not what was measured.
};

}  // namespace lamina::gles
