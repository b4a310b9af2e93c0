#pragma once

#include "model/network.hpp"

namespace lamina::test {

/// The core's layers and losses.
[[nodiscard]] const Registry& layer_registry();

/// YAML text, as if it came from a file "net.yaml".
[[nodiscard]] Setting yaml(const std::string& text);
/// From the YAML text of a `model` section.
[[nodiscard]] ModelDescription describe(const std::string& model);
/// A model of these layers that takes exactly this batch. `layers` are the items of a YAML list.
[[nodiscard]] Network network_of(const std::string& layers, const Shape& batch, Mode mode = Mode::training,
                                 Index first_sample = 0);

/// The message of the error that `action` throws. The test fails if there is none, or it has another fault.
[[nodiscard]] std::string error_of(const std::function<void()>& action, Fault fault = Fault::usage);
/// The test fails unless the error's message holds `part`.
void check_error(const std::function<void()>& action, const std::string& part, Fault fault = Fault::usage);

}  // namespace lamina::test
