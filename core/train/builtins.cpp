#include "train/builtins.hpp"

#include "data/settings.hpp"
#include "formats/beatmup/layers.hpp"
#include "formats/darknet/layers.hpp"
#include "layers/builtin.hpp"
#include "tasks/detect/yolo_loss.hpp"
#include "train/adam.hpp"
#include "train/sgd.hpp"

namespace lamina {

Registry builtin_registry() {
  Registry registry;
  register_layers(registry);
  beatmup::register_layers(registry);
  darknet::register_layers(registry);
  registry.losses.add(YoloLoss::name, factory<YoloLoss>());
  register_adam(registry);
  register_sgd(registry);
  register_data_sources(registry);
  return registry;
}

}  // namespace lamina
