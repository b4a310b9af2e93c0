#pragma once

#include <cstdint>
#include <span>

namespace lamina::mpi {

/// Sums the equal parts of `parts`, which are bf16, in fp32, and rounds once.
void sum_bf16(std::span<const std::uint16_t> parts, std::span<std::uint16_t> total);

}  // namespace lamina::mpi
