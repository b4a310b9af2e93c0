#include "simd/product.hpp"

#include <cstring>
#include <optional>

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/product.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/access-inl.hpp"
#include "simd/epilogue-inl.hpp"
#include "simd/tile-inl.hpp"
#include "simd/folding-inl.hpp"
#include "simd/product-inl.hpp"
// clang-format on
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

Products products_for(InstructionSet set) { return LAMINA_COMPILED_FOR(set, products)(); }

}  // namespace lamina::cpu
#endif
