#include "simd/tap_product.hpp"

#include <utility>

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/tap_product.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/interpolation-inl.hpp"
#include "simd/tap_product-inl.hpp"
// clang-format on
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

MultiplyTaps tap_product_for(InstructionSet set) { return LAMINA_COMPILED_FOR(set, multiply_taps); }

}  // namespace lamina::cpu
#endif
