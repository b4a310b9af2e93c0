#pragma once

#include <lamina/registry.hpp>

namespace lamina::test {

/// Whether the environment's PLANTED_FAULT has this name.
[[nodiscard]] bool is_planted(std::string_view fault);

/// Kernels for 2-D convolutions without groups, and for their weight gradients, ahead of any others.
void register_planted_kernels(Registry& registry, const std::string& backend);
void register_planted_layers(Registry& registry);

}  // namespace lamina::test
