#pragma once

#include "runtime/engine.hpp"

namespace lamina::test {

/// What the built plugins register, and nothing else. Copy it to add more. Throws if one does not load.
[[nodiscard]] const Registry& plugin_registry();

/// An engine on one backend of `plugin_registry`, named as a user would: "reference", "cpu:1".
[[nodiscard]] Engine engine_on(const std::string& backend, int threads = 0);

}  // namespace lamina::test
