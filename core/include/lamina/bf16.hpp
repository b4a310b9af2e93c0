#pragma once

#include <bit>
#include <cstdint>

namespace lamina {

// The same as `load_element` and `store_element` do for bf16, in a form that a compiler vectorises.

[[nodiscard]] constexpr float from_bf16(std::uint16_t narrow) {
  return std::bit_cast<float>(std::uint32_t{narrow} << 16U);
}

/// Rounds to nearest even.
[[nodiscard]] constexpr std::uint16_t to_bf16(float wide) {
  const auto bits = std::bit_cast<std::uint32_t>(wide);
  const bool is_nan = static_cast<std::int32_t>(bits & 0x7FFFFFFFU) > 0x7F800000;
  return static_cast<std::uint16_t>((is_nan ? bits | 0x400000U : bits + 0x7FFFU + ((bits >> 16U) & 1U)) >>
                                    16U);
}

}  // namespace lamina
