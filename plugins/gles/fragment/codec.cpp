#include "fragment/codec.hpp"

#include <algorithm>
#include <limits>

namespace lamina::gles {
namespace {

constexpr int fraction_bits = 22;
constexpr int fraction_bias = 1 << 23;
constexpr int exponent_bias = 127;
/// Keeps the step of a tensor that is constant from being zero.
constexpr double least_width = 1e-20;

Codec::Parts parts_from(std::uint32_t word) {
  Codec::Parts parts{};
  for (unsigned part = 0; part < parts.size(); ++part)
    parts[part] = static_cast<std::uint8_t>(word >> 8 * part);
  return parts;
}

}  // namespace

int parts_of(Format format) { return std::array{1, 1, 2, 4}[static_cast<std::size_t>(format)]; }

const char* name_of(Format format) {
  return std::array{"half", "byte", "fixed", "wide"}[static_cast<std::size_t>(format)];
}

Codec Codec::bytes_for(Extremes range) {
  const double step = std::max(range.high - range.low, least_width) / 255;
  return {Format::byte, static_cast<float>(step), static_cast<float>(range.low)};
}

Codec Codec::fixed_for(Extremes range) {
  // With a power of two for a step, and zero among the counts, whole numbers and zeros stay exact.
  const double step = std::exp2(std::ceil(std::log2(std::max(range.high - range.low, least_width) / 65533)));
  return {Format::fixed, static_cast<float>(step), static_cast<float>(std::floor(range.low / step) * step)};
}

Codec::Parts Codec::encode(double number) const {
  if (format != Format::wide)
    return parts_from(
        static_cast<std::uint32_t>(std::clamp(std::nearbyint((number - low) / step), 0.0, 65535.0)));
  const int exponent = std::clamp(std::ilogb(number), 1 - exponent_bias, exponent_bias - 1);
  const double count = std::clamp<double>(std::nearbyint(std::ldexp(number, fraction_bits - exponent)),
                                          1 - fraction_bias, fraction_bias - 1);
  return parts_from(static_cast<std::uint32_t>(count + fraction_bias) |
                    static_cast<std::uint32_t>(exponent + exponent_bias) << 24U);
}

float Codec::decode_wide(Parts parts) {
  // Shaders mark what has overflowed with this exponent.
  if (parts[3] == 255) return std::numeric_limits<float>::quiet_NaN();
  const int count = (parts[2] * 256 + parts[1]) * 256 + parts[0] - fraction_bias;
  return std::ldexp(static_cast<float>(count), parts[3] - exponent_bias - fraction_bits);
}

}  // namespace lamina::gles
