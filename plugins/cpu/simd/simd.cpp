#include "simd/simd.hpp"

#include <limits>
#include <numbers>
#include <utility>

#include <lamina/program.hpp>

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/simd.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
#include "simd/functions-inl.hpp"
#include "simd/product-inl.hpp"
#include "simd/strip-inl.hpp"
#include "simd/chains-inl.hpp"
#include "simd/window-inl.hpp"
#include "simd/winograd-inl.hpp"
// clang-format on

namespace lamina::cpu::HWY_NAMESPACE {

static Simd routines() {
  return {.name = HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET),
          .lanes = lanes,
          .widest_panel = most_vectors * lanes,
          .tile_rows = most_rows(most_vectors),
          .multiply = multiply,
          .chains = chains(),
          .combine_windows = combine_windows,
          .winograd2 = transforms<Winograd2>(),
          .winograd4 = transforms<Winograd4>()};
}

}  // namespace lamina::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

std::vector<Simd> supported_instruction_sets() {
  struct Candidate {
    std::int64_t target;
    Simd (*routines)();
  };
  const std::array<Candidate, 5> candidates = {{{HWY_AVX3, HWY_CHOOSE_AVX3(routines)},
                                                {HWY_AVX2, HWY_CHOOSE_AVX2(routines)},
                                                {HWY_SSE4, HWY_CHOOSE_SSE4(routines)},
                                                {HWY_NEON, HWY_CHOOSE_NEON(routines)},
                                                {HWY_STATIC_TARGET, &HWY_STATIC_DISPATCH(routines)}}};
  std::vector<Simd> sets;
  // The whole program needs the static target. Highway 1.0 denies NEON to a processor without AES, such as a
  // Raspberry Pi 4's, but no kernel uses AES.
  std::int64_t remaining = hwy::SupportedTargets() | HWY_STATIC_TARGET;
  for (const Candidate& candidate : candidates) {
    if (candidate.routines != nullptr && (remaining & candidate.target) != 0)
      sets.push_back(candidate.routines());
    if (candidate.routines != nullptr) remaining &= ~candidate.target;
  }
  return sets;
}

}  // namespace lamina::cpu
#endif
