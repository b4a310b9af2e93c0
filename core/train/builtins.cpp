#include "train/builtins.hpp"

#include "data/settings.hpp"
#include "layers/builtin.hpp"
#include "train/adam.hpp"
#include "train/sgd.hpp"

namespace lamina {

Registry builtin_registry() {
  Registry registry;
  register_layers(registry);
  register_adam(registry);
  register_sgd(registry);
  register_data_sources(registry);
  return registry;
}

}  // namespace lamina
