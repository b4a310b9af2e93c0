#pragma once

#include <array>
#include <cmath>

#include <lamina/graph.hpp>

namespace lamina::gles {

/// How a number lies in textures. All but a half are cut into bytes, called parts, each in a texel of its
/// own.
enum class Format : std::uint8_t {
  half,
  byte,   ///< 8-bit fixed point.
  fixed,  ///< 16-bit fixed point, low byte first.
  wide    ///< Three bytes of a signed fraction, and one of its exponent. It needs no range.
};

[[nodiscard]] int parts_of(Format format);
/// As in the names of the shaders' functions.
[[nodiscard]] const char* name_of(Format format);

inline constexpr Extremes unbounded{-HUGE_VAL, HUGE_VAL};

inline constexpr Extremes pixel_levels{0, 255};

struct Codec {
  using Parts = std::array<std::uint8_t, 4>;

  Format format = Format::wide;
  float step = 1;  ///< In fixed point, a count stands for `count * step + low`.
  float low = 0;

  /// For numbers in this range. Others are clamped to it.
  [[nodiscard]] static Codec bytes_for(Extremes range);
  [[nodiscard]] static Codec fixed_for(Extremes range);

  /// The host writes all but halves this way, and reads wide ones.
  [[nodiscard]] Parts encode(double number) const;
  [[nodiscard]] static float decode_wide(Parts parts);

  bool operator==(const Codec&) const = default;
};

}  // namespace lamina::gles
