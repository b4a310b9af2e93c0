#include "precision.hpp"

#include <lamina/error.hpp>

namespace lamina::cpu {

void require_precision(Precision precision, const Simd& /*simd*/) {
  if (precision != Precision::fp32) throw Error(Fault::backend, "the cpu backend computes in fp32 only");
}

}  // namespace lamina::cpu
