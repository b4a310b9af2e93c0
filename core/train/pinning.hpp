#pragma once

#include "compile/target.hpp"
#include "model/description.hpp"

namespace lamina {

/// Whether a pin's `backend`, NAME or NAME:INDEX, means this device.
[[nodiscard]] bool names_target(const std::string& backend, const Target& target);

/// The targets, each told which layers are pinned to it. Where a layer wants another precision, the device is
/// opened once more, for such layers alone. Throws a backend error for a pin that none of them can meet.
[[nodiscard]] std::vector<Target> with_pins(std::vector<Target> targets, const ModelDescription& description);

}  // namespace lamina
