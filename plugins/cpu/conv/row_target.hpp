#pragma once

#include "simd/epilogue.hpp"

namespace lamina::cpu {

/// Where pixels go: to `pixels`, or else through an epilogue to its tensor from `first_element` on.
struct RowTarget {
  float* pixels = nullptr;
  const Epilogue* epilogue = nullptr;
  Index first_element = 0;
};

/// Whether there is an epilogue, and all its tensors are f32.
[[nodiscard]] inline bool is_exact(const Epilogue* epilogue) {
  return epilogue != nullptr && epilogue->tensor.stored == DType::f32 &&
         epilogue->residual.stored == DType::f32 && epilogue->shortcut.stored == DType::f32;
}

}  // namespace lamina::cpu
