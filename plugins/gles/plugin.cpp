#include <lamina/plugin.hpp>

#include "compute_device.hpp"
#include "kernels/kernels.hpp"

namespace lamina::gles {
namespace {

std::vector<std::string> list_devices() {
  std::vector<std::string> devices;
  for (const Hardware& hardware : find_hardware()) devices.push_back(describe(hardware.profile));
  return devices;
}

std::unique_ptr<Device> open(const DeviceOptions& options) {
  gpu::require_fp32_or_fp16("gles", options.precision);
  auto device = std::make_unique<ComputeDevice>(find_hardware().at(options.index), options.precision);
  device->share_choices(options.choices);
  return device;
}

void register_with(Registry& registry) {
  registry.backends.add("gles", {.priority = -1, .list = list_devices, .open = open});
  gpu::register_kernels(registry, "gles");
}

}  // namespace
}  // namespace lamina::gles

LAMINA_PLUGIN("gles", lamina::gles::register_with)
