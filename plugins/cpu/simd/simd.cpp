#include "simd/simd.hpp"

#include "simd/dispatch.hpp"

// Highway includes this file again for each instruction set, and with it the "-inl" files below.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "simd/simd.cpp"
// clang-format off
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
#include "simd/vector-inl.hpp"
// clang-format on

namespace lamina::cpu::HWY_NAMESPACE {

static Simd describe(InstructionSet set) {
  return {set, HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET), lanes};
}

}  // namespace lamina::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace lamina::cpu {

std::vector<Simd> supported_instruction_sets() {
  constexpr std::array<std::int64_t, 5> targets = {HWY_AVX3, HWY_AVX2, HWY_SSE4, HWY_NEON, HWY_STATIC_TARGET};
  std::vector<Simd> sets;
  // The whole program needs the static target. Highway 1.0 denies NEON to a processor without AES, such as a
  // Raspberry Pi 4's, but no kernel uses AES.
  std::int64_t remaining = hwy::SupportedTargets() | HWY_STATIC_TARGET;
  for (std::size_t number = 0; number < targets.size(); ++number) {
    const auto set = static_cast<InstructionSet>(number);
    const auto compiled = LAMINA_COMPILED_FOR(set, describe);
    if (compiled == nullptr || (remaining & targets[number]) == 0) continue;
    sets.push_back(compiled(set));
    remaining &= ~targets[number];
  }
  return sets;
}

}  // namespace lamina::cpu
#endif
