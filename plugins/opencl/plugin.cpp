#include <fmt/core.h>

#include <lamina/plugin.hpp>

#include "device.hpp"
#include "kernels/kernels.hpp"
#include "storage_trial.hpp"

namespace lamina::opencl {
namespace {

std::vector<std::string> list_devices() {
  std::vector<std::string> devices;
  for (const Hardware& hardware : find_hardware()) devices.push_back(describe(hardware.profile));
  return devices;
}

std::unique_ptr<Device> open(const DeviceOptions& options) {
  gpu::require_fp32_or_fp16("opencl", options.precision);
  const Hardware hardware = find_hardware().at(options.index);
  auto with_buffers = std::make_unique<OpenClDevice>(hardware, options.precision, false);
  with_buffers->share_choices(options.choices);
  // A processor only imitates images, in software.
  if (options.training || hardware.profile.software || hardware.profile.texture_width == 0)
    return with_buffers;
  return faster_storage(std::move(with_buffers),
                        [&] { return std::make_unique<OpenClDevice>(hardware, options.precision, true); });
}

std::unique_ptr<Device> open_with_images(const DeviceOptions& options) {
  gpu::require_fp32_or_fp16("opencl-image", options.precision);
  if (options.training)
    throw Error(Fault::backend, "the opencl-image backend is for inference only; train on opencl");
  const Hardware hardware = find_hardware().at(options.index);
  if (hardware.profile.texture_width == 0) {
    throw Error(Fault::backend,
                fmt::format("{} has no images; use the opencl backend", hardware.profile.name));
  }
  return std::make_unique<OpenClDevice>(hardware, options.precision, true);
}

void register_with(Registry& registry) {
  registry.backends.add("opencl", {.priority = -1, .list = list_devices, .open = open});
  registry.backends.add("opencl-image", {.priority = -1, .list = list_devices, .open = open_with_images});
  gpu::register_kernels(registry, "opencl");
  gpu::register_kernels(registry, "opencl-image");
}

}  // namespace
}  // namespace lamina::opencl

LAMINA_PLUGIN("opencl", lamina::opencl::register_with)
