#include "data/shuffle.hpp"

#include <random>

#include <lamina/program.hpp>

namespace lamina {

std::uint32_t random_key(std::uint64_t seed, Stream stream, Index position) {
  const std::uint32_t seed_key =
      hash_words(static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32U));
  return hash_words(static_cast<std::uint32_t>(position),
                    hash_words(static_cast<std::uint32_t>(stream), seed_key));
}

void shuffle(std::span<Index> items, std::uint32_t key) {
  // The standard fixes an engine's numbers, but not what distributions and std::shuffle make of them.
  // With 64 bits, the remainder's bias is far too small to matter.
  std::mt19937_64 random(key);
  for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[random() % left]);
}

}  // namespace lamina
