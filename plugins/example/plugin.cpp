#include <lamina/plugin.hpp>

#include "example.hpp"

namespace {

void register_with(lamina::Registry& registry) {
  example::register_layer(registry);
  example::register_depthwise(registry);
  example::register_device(registry);
}

}  // namespace

LAMINA_PLUGIN("example", register_with)
