#include "layers/builtin.hpp"

#include "layers/families.hpp"

namespace lamina {

void register_layers(Registry& registry) {
  register_activations(registry);
  register_batch_norm(registry);
  register_cropping_layers(registry);
  register_dropout(registry);
  register_general_layers(registry);
  register_linear_layers(registry);
  register_losses(registry);
  register_merging_layers(registry);
  register_pooling_layers(registry);
  register_reshaping_layers(registry);
  register_resize(registry);
  register_sample_norms(registry);
}

}  // namespace lamina
