#include "narrow_sum.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace lamina::mpi {
namespace {

float widened(std::uint16_t narrow) { return std::bit_cast<float>(std::uint32_t{narrow} << 16U); }

/// To nearest even. A NaN that came from bf16 has no low bits that could carry.
std::uint16_t narrowed(float wide) {
  const auto bits = std::bit_cast<std::uint32_t>(wide);
  return static_cast<std::uint16_t>((bits + 0x7FFFU + ((bits >> 16U) & 1U)) >> 16U);
}

}  // namespace

void sum_bf16(std::span<const std::uint16_t> parts, std::span<std::uint16_t> total) {
  constexpr std::size_t strip = 1024;
  for (std::size_t first = 0; first < total.size(); first += strip) {
    const std::size_t count = std::min(strip, total.size() - first);
    std::array<float, strip> sums{};
    for (std::size_t part = first; part < parts.size(); part += total.size()) {
      for (std::size_t i = 0; i < count; ++i) sums[i] += widened(parts[part + i]);
    }
    for (std::size_t i = 0; i < count; ++i) total[first + i] = narrowed(sums[i]);
  }
}

}  // namespace lamina::mpi
