#pragma once

#include <lamina/device.hpp>

#include "simd/simd.hpp"

namespace lamina::cpu {

/// Throws a backend error unless the instruction set computes in this precision.
void require_precision(Precision precision, const Simd& simd);

}  // namespace lamina::cpu
