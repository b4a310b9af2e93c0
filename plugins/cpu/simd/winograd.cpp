#include "simd/winograd.hpp"

#include <utility>

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/winograd.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/access-inl.hpp"
#include "simd/epilogue-inl.hpp"
#include "simd/interpolation-inl.hpp"
#include "simd/winograd-inl.hpp"
// clang-format on
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

WinogradTransforms winograd_for(InstructionSet set, WinogradForm form) {
  return LAMINA_COMPILED_FOR(set, transforms<>)(form);
}

}  // namespace lamina::cpu
#endif
