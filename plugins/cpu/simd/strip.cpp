#include "simd/strip.hpp"

#include <bit>
#include <limits>
#include <numbers>
#include <utility>

#include <lamina/program.hpp>

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/strip.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/access-inl.hpp"
#include "simd/functions-inl.hpp"
#include "simd/strip-inl.hpp"
// clang-format on
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

RunStrip strips_for(InstructionSet set) { return LAMINA_COMPILED_FOR(set, run_strip); }

}  // namespace lamina::cpu
#endif
