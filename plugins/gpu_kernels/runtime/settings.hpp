#pragma once

#include <optional>

#include "runtime/profile.hpp"

namespace lamina::gpu {

/// Which launches get a treatment that takes time at their first run.
enum class Scope : std::uint8_t { none, large, all };

/// What LAMINA_GPU says, as in "style=shared,tune=none". It lets one device run the code of another kind.
struct Settings {
  Scope bake = Scope::large;  ///< Have their sizes as constants, and so a program of their own.
  Scope tune = Scope::large;  ///< Have their tile chosen by timing.
  std::optional<Style> style;
  Index lanes = unlimited;  ///< For OpenCL in the serial style; everything else has 4.
  /// These can only lower the device's own limits.
  Index group_size = unlimited;
  Index bindings = unlimited;
  Index tensor_bytes = unlimited;
  Index loop_turns = unlimited;
  Index total_bytes = unlimited;
  Index buffer_bytes = unlimited;
  /// And these, those of a device that draws with fragment shaders.
  Index samplers = unlimited;
  Index texture_side = unlimited;
  Index uniforms = unlimited;
  Index fetches = unlimited;
  Index target_bits = unlimited;  ///< Of a render target's channel: 8 rules out half floats.

  /// Throws a usage error for an unknown key or a bad value.
  [[nodiscard]] static Settings parse(std::string_view text);
  [[nodiscard]] static Settings from_environment();

  [[nodiscard]] Profile applied_to(Profile profile) const;
};

}  // namespace lamina::gpu
