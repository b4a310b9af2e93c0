#include "simd/plane.hpp"

#include <cstring>
#include <utility>

#include <lamina/bf16.hpp>

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/plane.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/access-inl.hpp"
#include "simd/plane-inl.hpp"
// clang-format on
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

MovePlane planes_for(InstructionSet set) { return LAMINA_COMPILED_FOR(set, move_plane); }

}  // namespace lamina::cpu
#endif
