#pragma once

#include <lamina/tensor.hpp>

namespace lamina {

/// The uses that one seed is put to. Each gets random numbers of its own.
enum class Stream : std::uint8_t { epoch_order, held_out, step, benchmark, augment, mixup, synthetic };

/// The key for one use of a seed, at one epoch or step.
[[nodiscard]] std::uint32_t random_key(std::uint64_t seed, Stream stream, Index position = 0);

/// Shuffles the same way on every platform, which the standard library does not promise.
void shuffle(std::span<Index> items, std::uint32_t key);

}  // namespace lamina
