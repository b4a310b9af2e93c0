#include "simd/winograd.hpp"

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/winograd.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/winograd-inl.hpp"
// clang-format on

namespace lamina::cpu::HWY_NAMESPACE {

static WinogradTransforms winograd(Index tile) {
  return tile == 2 ? transforms<Winograd2>() : transforms<Winograd4>();
}

}  // namespace lamina::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

WinogradTransforms winograd_for(InstructionSet set, Index tile) {
  return LAMINA_COMPILED_FOR(set, winograd)(tile);
}

}  // namespace lamina::cpu
#endif
