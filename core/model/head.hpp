#pragma once

#include "model/description.hpp"

namespace lamina {

/// A head is the last convolution or dense layer before an output: the one whose width follows from the
/// number of classes. These are their places in `description.layers`, each once, in the outputs' order.
[[nodiscard]] std::vector<std::size_t> head_layers(const ModelDescription& description);

/// Sets a head's channels or units.
void set_width(LayerDescription& head, Index width);

}  // namespace lamina
