#pragma once

#include <lamina/setting.hpp>

#include "verify/conformance.hpp"

// Conformance cases for layers and losses that the table cannot know: a plugin's. Each first compares the
// gradients with finite differences on the reference. `entry` is as in a config, and `label` names the case.
// One that cannot be built, as when it lacks an option, is declined. The registry must outlive the case.

namespace lamina::verify {

[[nodiscard]] NamedCase layer_case(const std::string& label, const Setting& entry, const Registry& registry);
[[nodiscard]] NamedCase loss_case(const std::string& label, const Setting& entry, const Registry& registry);

}  // namespace lamina::verify
