#include "verify/precision.hpp"

#include <array>
#include <cmath>

namespace lamina {
namespace {

/// With the leading one.
int significant_bits(Precision precision) {
  switch (precision) {
    case Precision::fp32:
      return 24;
    case Precision::tf32:
    case Precision::fp16:
      return 11;
    case Precision::bf16:
      return 8;
    case Precision::fixed:
      break;
  }
  // Of 16, headroom and the step take two, and a typical element is an eighth of the largest.
  return 11;
}

}  // namespace

double rounded_to(Precision precision, double value) {
  if (precision == Precision::fp16) {
    // Its range is narrower than fp32's too.
    std::array<std::byte, 2> half{};
    store_element(DType::f16, half.data(), 0, value);
    return load_element(DType::f16, half.data(), 0);
  }
  const int bits = significant_bits(precision);
  if (precision == Precision::fixed) return std::ldexp(std::nearbyint(std::ldexp(value, bits - 1)), 1 - bits);
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, bits)), exponent - bits);
}

double conformance_tolerance(Precision precision) {
  if (precision == Precision::fp32) return 2e-5;
  // A rounding errs by at most u = 2^-bits, and by about 0.43 u in the root mean square. The deepest case
  // rounds some thirty times, which adds up in squares to 2.4 u. Three times that leaves room for any seed.
  return std::ldexp(8.0, -significant_bits(precision));
}

}  // namespace lamina
