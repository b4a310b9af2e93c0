#pragma once

#include <memory>
#include <variant>

#include "context.hpp"
#include "fragment/device.hpp"
#include "runtime/profile.hpp"

namespace lamina::gles {

/// A new context on a device that has compute shaders, and that device's limits.
struct Hardware {
  std::shared_ptr<const Context> context;
  gpu::Profile profile;
  Index alignment = 0;        ///< Of a storage block's offset.
  Index dispatch_groups = 0;  ///< The most groups that one dispatch can start.
  bool has_binaries = false;  ///< It can save a program.
};

using AnyHardware = std::variant<Hardware, FragmentHardware>;

/// `best` takes compute shaders where a device has them.
enum class Shaders : std::uint8_t { best, fragment };

/// Software renderers come last. If there is none, throws a backend error that has each device's reason.
[[nodiscard]] std::vector<AnyHardware> find_hardware(Shaders wanted);

}  // namespace lamina::gles
