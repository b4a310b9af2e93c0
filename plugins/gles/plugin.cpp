#include <lamina/plugin.hpp>

#include "compute_device.hpp"
#include "kernels/kernels.hpp"

namespace lamina::gles {
namespace {

std::vector<std::string> list_devices(Shaders wanted) {
  std::vector<std::string> devices;
  for (const AnyHardware& hardware : find_hardware(wanted)) {
    const auto* compute = std::get_if<Hardware>(&hardware);
    devices.push_back(compute != nullptr ? describe(compute->profile)
                                         : describe(std::get<FragmentHardware>(hardware)));
  }
  return devices;
}

std::unique_ptr<Device> open(const DeviceOptions& options, Shaders wanted) {
  AnyHardware hardware = find_hardware(wanted).at(options.index);
  if (auto* fragment = std::get_if<FragmentHardware>(&hardware))
    return std::make_unique<FragmentDevice>(std::move(*fragment), options);
  gpu::require_fp32_or_fp16("gles", options.precision);
  auto device = std::make_unique<ComputeDevice>(std::get<Hardware>(std::move(hardware)), options.precision);
  device->share_choices(options.choices);
  return device;
}

void add_backend(Registry& registry, const std::string& name, Shaders wanted) {
  registry.backends.add(name,
                        {.priority = -1,
                         .list = [wanted] { return list_devices(wanted); },
                         .open = [wanted](const DeviceOptions& options) { return open(options, wanted); }});
  const std::size_t first = registry.kernels.size();
  gpu::register_kernels(registry, name);
  for (KernelFactory& factory : std::span(registry.kernels).subspan(first)) {
    factory.make = [compute = std::move(factory.make)](const Node& node, Device& device) {
      const auto* fragment = dynamic_cast<const FragmentDevice*>(&device);
      return fragment != nullptr ? fragment->offer(node) : compute(node, device);
    };
  }
}

void register_with(Registry& registry) {
  add_backend(registry, "gles", Shaders::best);
  add_backend(registry, "gles2", Shaders::fragment);
}

}  // namespace
}  // namespace lamina::gles

LAMINA_PLUGIN("gles", lamina::gles::register_with)
