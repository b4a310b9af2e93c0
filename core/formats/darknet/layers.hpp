#pragma once

#include <lamina/registry.hpp>
#include <lamina/setting.hpp>

namespace lamina::darknet {

struct ActivationLayer {
  std::string type;  ///< Empty for the identity.
  Setting options;
};

/// The layer that computes each of Darknet's activations, by its name there.
[[nodiscard]] const std::map<std::string, ActivationLayer>& activations();

/// Adds the layers that only Darknet's networks need.
void register_layers(Registry& registry);

}  // namespace lamina::darknet
