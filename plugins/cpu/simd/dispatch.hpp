#pragma once

/// A function as Highway compiled it for an `InstructionSet`; null if it did not.
#define LAMINA_COMPILED_FOR(set, function)                                             \
  (std::array<decltype(&HWY_STATIC_DISPATCH(function)), 5>{                            \
      HWY_CHOOSE_AVX3(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_SSE4(function), \
      HWY_CHOOSE_NEON(function), &HWY_STATIC_DISPATCH(function)}                       \
       .at(static_cast<std::size_t>(set)))
