#pragma once

#include "model/description.hpp"

// Reading the keys that tie layers to a backend or a precision.

namespace lamina {

/// `outer`, with what the `backend` and `precision` keys of a layer or block replace in it.
[[nodiscard]] Pin read_pin(Options& options, Pin outer = {});

/// Applies `model.pins`, which pins layers and blocks by their full names.
void apply_named_pins(Options& model, ModelDescription& description);

}  // namespace lamina
