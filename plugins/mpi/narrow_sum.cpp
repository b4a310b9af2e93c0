#include "narrow_sum.hpp"

#include <algorithm>
#include <array>

#include <lamina/bf16.hpp>

namespace lamina::mpi {

void sum_bf16(std::span<const std::uint16_t> parts, std::span<std::uint16_t> total) {
  constexpr std::size_t strip = 1024;
  for (std::size_t first = 0; first < total.size(); first += strip) {
    const std::size_t count = std::min(strip, total.size() - first);
    std::array<float, strip> sums{};
    for (std::size_t part = first; part < parts.size(); part += total.size()) {
      for (std::size_t i = 0; i < count; ++i) sums[i] += from_bf16(parts[part + i]);
    }
    for (std::size_t i = 0; i < count; ++i) total[first + i] = to_bf16(sums[i]);
  }
}

}  // namespace lamina::mpi
