#pragma once

#include <lamina/registry.hpp>

namespace example {

void register_layer(lamina::Registry& registry);
void register_depthwise(lamina::Registry& registry);
void register_device(lamina::Registry& registry);

}  // namespace example
