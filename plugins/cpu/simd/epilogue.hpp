#pragma once

#include <limits>

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// A whole channels-last tensor, stored as f32 or bf16. Nothing after its end may be touched.
struct Activation {
  std::byte* data = nullptr;
  DType stored = DType::f32;

  template <class T = float>
  [[nodiscard]] T* as() const {
    return reinterpret_cast<T*>(data);
  }
};

/// A map that is simple enough for a kernel to apply in registers. Its parts come in this order, and a null
/// one is left out. Those with a value for each channel may be read up to the next multiple of `line_floats`.
struct Epilogue {
  const float* scale = nullptr;  ///< v *= scale[channel]
  const float* bias = nullptr;   ///< v += bias[channel]
  Activation residual;           ///< v += residual
  const float* slope = nullptr;  ///< v = v > 0 ? v : v * slope[channel]
  /// v = min(max(v, low), high), where a NaN in v survives.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  Activation shortcut;  ///< v += shortcut

  Activation tensor;  ///< Where a Writer's v goes, or a Reader's comes from.
};

}  // namespace lamina::cpu
