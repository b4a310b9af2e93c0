#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// Evenly spaced runs of evenly spaced elements of one type.
template <class Byte>
struct Runs {
  DType dtype = DType::f32;
  Byte* data = nullptr;
  Index offset = 0;
  Index step = 1;
  Index pitch = 0;  ///< From one run to the next.
};

/// Copies between f32 and bf16, or within any type of four bytes. It writes nothing but the target's
/// elements.
using MovePlane = void (*)(const Runs<const std::byte>& source, const Runs<std::byte>& target, Index length,
                           Index runs);

[[nodiscard]] MovePlane planes_for(InstructionSet set);

}  // namespace lamina::cpu
