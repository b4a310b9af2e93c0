#include "hardware.hpp"

#include <algorithm>
#include <thread>

#include <GLES3/gl31.h>
#include <fmt/format.h>

#include <lamina/error.hpp>

#include "runtime/powers.hpp"

namespace lamina::gles {
namespace {

Index limit_of(GLenum name) {
  GLint64 limit = 0;
  glGetInteger64v(name, &limit);
  return limit;
}

Index first_axis_limit_of(GLenum name) {
  GLint limit = 0;
  glGetIntegeri_v(name, 0, &limit);
  return limit;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return text.find(word) != std::string_view::npos; });
}

bool is_software(std::string_view renderer) {
  return mentions(renderer, {"llvmpipe", "softpipe", "SwiftShader"});
}

gpu::Profile current_profile() {
  gpu::Profile profile{
      .dialect = gpu::Dialect::glsl, .name = text_of(GL_RENDERER), .driver = text_of(GL_VERSION)};
  profile.software = is_software(profile.name);
  if (mentions(profile.name, {"llvmpipe", "softpipe"})) profile.loop_turns = 65535;

  const bool desktop = !profile.software && mentions(text_of(GL_VENDOR) + profile.name,
                                                     {"NVIDIA", "nouveau", "AMD", "Radeon", "Intel"});
  profile.style = desktop ? gpu::Style::shared : gpu::Style::direct;
  // OpenGL ES does not tell a GPU's size, so these are typical ones.
  profile.compute_units = desktop ? 64 : 4;
  if (profile.software) profile.compute_units = std::max(std::thread::hardware_concurrency(), 1U);

  const Index items =
      std::min({limit_of(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS),
                first_axis_limit_of(GL_MAX_COMPUTE_WORK_GROUP_SIZE), Index{desktop ? 256 : 128}});
  profile.group_size = gpu::power_below(items);
  profile.shared_bytes = limit_of(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE);
  profile.bindings = std::min({limit_of(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                               limit_of(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS),
                               limit_of(GL_MAX_COMBINED_SHADER_OUTPUT_RESOURCES)});
  profile.tensor_bytes = limit_of(GL_MAX_SHADER_STORAGE_BLOCK_SIZE) / 16 * 16;
  // No limit on a buffer is published, but drivers keep its size in 32 bits.
  profile.memory.buffer_bytes = std::max(profile.tensor_bytes, Index{1} << 30);
  return profile;
}

Hardware with_compute_shaders(std::shared_ptr<const Context> context) {
  Hardware hardware{std::move(context)};
  hardware.context->run("read the device's limits", [&] {
    hardware.profile = current_profile();
    hardware.alignment = limit_of(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT);
    hardware.dispatch_groups = first_axis_limit_of(GL_MAX_COMPUTE_WORK_GROUP_COUNT);
    hardware.has_binaries = limit_of(GL_NUM_PROGRAM_BINARY_FORMATS) > 0;
  });
  return hardware;
}

FragmentHardware with_fragment_shaders(std::shared_ptr<const Context> context) {
  FragmentHardware hardware{std::move(context)};
  hardware.context->run("read the device's limits", [&] {
    const std::string renderer = text_of(GL_RENDERER);
    hardware.software = is_software(renderer);
    hardware.name = fmt::format("{}{}, {}", renderer, hardware.software ? " (software renderer)" : "",
                                text_of(GL_VERSION));
    hardware.limits = current_draw_limits(hardware.context, hardware.software);
  });
  return hardware;
}

/// Null if the device has no OpenGL ES 3.1.
std::shared_ptr<const Context> compute_context(EGLDisplay display) {
  try {
    return std::make_shared<Context>(display, 3, 1);
  } catch (const Error&) {
    return nullptr;
  }
}

AnyHardware open_hardware(EGLDisplay display, Shaders wanted) {
  if (auto context = wanted == Shaders::best ? compute_context(display) : nullptr)
    return with_compute_shaders(std::move(context));
  return with_fragment_shaders(std::make_shared<Context>(display, 2, 0));
}

}  // namespace

std::vector<AnyHardware> find_hardware(Shaders wanted) {
  std::vector<AnyHardware> found;
  std::vector<std::string> reasons;
  for (EGLDisplay display : headless_displays()) {
    try {
      found.push_back(open_hardware(display, wanted));
    } catch (const Error& error) {
      if (error.fault() == Fault::usage) throw;
      reasons.push_back(fmt::format("EGL device {}: {}", reasons.size(), error.what()));
    }
  }
  if (found.empty()) throw Error(Fault::backend, fmt::format("{}", fmt::join(reasons, "; ")));
  std::ranges::stable_partition(found, [](const AnyHardware& hardware) {
    const auto* compute = std::get_if<Hardware>(&hardware);
    return !(compute != nullptr ? compute->profile.software : std::get<FragmentHardware>(hardware).software);
  });
  return found;
}

}  // namespace lamina::gles
