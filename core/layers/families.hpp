#pragma once

#include <lamina/layer.hpp>

// One function for each file of layers.

namespace lamina {

void register_activations(Registry& registry);
void register_batch_norm(Registry& registry);
void register_cropping_layers(Registry& registry);
void register_dropout(Registry& registry);
void register_general_layers(Registry& registry);
void register_linear_layers(Registry& registry);
void register_losses(Registry& registry);
void register_merging_layers(Registry& registry);
void register_pooling_layers(Registry& registry);
void register_reshaping_layers(Registry& registry);
void register_resize(Registry& registry);
void register_sample_norms(Registry& registry);

}  // namespace lamina
