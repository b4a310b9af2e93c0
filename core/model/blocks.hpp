#pragma once

#include "model/description.hpp"

namespace lamina {

/// The layers and outputs of a `model` section, with blocks, repeats and conditions expanded and every
/// name given in full.
[[nodiscard]] ModelDescription expand_blocks(Options& model, std::vector<ModelInput> inputs,
                                             const Registry& registry);

}  // namespace lamina
