#include "precision.hpp"

#include <lamina/error.hpp>

#include "simd/product.hpp"

namespace lamina::cpu {

void require_precision(Precision precision, const Simd& simd) {
  if (precision != Precision::fp32 && precision != Precision::bf16)
    throw Error(Fault::backend, "the cpu backend computes in fp32 or bf16 only");
  if (precision == Precision::fp32 || products_for(simd.set).multiply_pairs != nullptr) return;
  const bool processor_has_it = products_for(supported_instruction_sets()[0].set).multiply_pairs != nullptr;
  throw Error(
      Fault::backend,
      processor_has_it
          ? "bf16 needs AVX-512 BF16, and this device uses " + std::string(simd.name) + "; choose cpu:0"
          : "bf16 on the cpu backend needs AVX-512 BF16, which this processor lacks; use fp32");
}

}  // namespace lamina::cpu
