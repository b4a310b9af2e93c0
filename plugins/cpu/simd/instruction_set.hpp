#pragma once

#include <algorithm>
#include <array>

#include <lamina/tensor.hpp>

namespace lamina::cpu {

inline constexpr Index line_bytes = 64;
inline constexpr Index line_floats = line_bytes / Index{sizeof(float)};

/// Best first. The baseline is what the whole program is compiled for.
enum class InstructionSet : std::uint8_t { avx512, avx2, sse4, neon, baseline };

}  // namespace lamina::cpu
