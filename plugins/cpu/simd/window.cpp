#include "simd/window.hpp"

#include <limits>

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/window.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/access-inl.hpp"
#include "simd/window-inl.hpp"
// clang-format on
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

CombineWindows windows_for(InstructionSet set) { return LAMINA_COMPILED_FOR(set, combine_windows); }

}  // namespace lamina::cpu
#endif
