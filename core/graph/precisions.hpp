#pragma once

#include <array>

#include <lamina/device.hpp>

namespace lamina {

/// As users type them, in the order of `Precision`.
inline constexpr std::array precision_names = {"fp32", "tf32", "bf16", "fp16", "fixed"};

[[nodiscard]] constexpr const char* precision_name(Precision precision) {
  return precision_names.at(static_cast<std::size_t>(precision));
}

}  // namespace lamina
