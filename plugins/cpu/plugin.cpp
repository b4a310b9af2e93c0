#include <lamina/plugin.hpp>

#include "kernels.hpp"

namespace lamina::cpu {
namespace {

Offer make_fused(const Node& node, const CpuDevice& device) {
  return multiply_adds(node) > 0 ? make_convolution(node, device) : make_window(node, device);
}

/// Each instruction set is a device, so that any of them can be chosen, checked and compared.
std::vector<std::string> list_devices() {
  std::vector<std::string> devices(supported_instruction_sets().size());
  for (int index = 0; index < std::ssize(devices); ++index)
    devices[index] = CpuDevice({.index = index}).description();
  return devices;
}

void register_with(Registry& registry) {
  registry.backends.add("cpu", {.list = list_devices, .open = [](const DeviceOptions& options) {
                                  return std::make_unique<CpuDevice>(options);
                                }});

  const auto add = [&](Offer (*make)(const Node&, const CpuDevice&), std::initializer_list<const char*> ops) {
    for (const char* op : ops) {
      registry.kernels.push_back({"cpu", op, [make](const Node& node, Device& device) {
                                    return make(node, static_cast<const CpuDevice&>(device));
                                  }});
    }
  };
  add(make_convolution, {"conv", "conv_input_grad", "conv_weight_grad"});
  add(make_window, {"pool", "pool_grad", "resample", "resample_grad"});
  add(make_fused, {"fused"});
  add(make_chain, {"chain"});
  add(make_map, {"map", "reduce"});
  add(make_matmul, {"matmul"});
  add(make_copy, {"copy"});
  add(make_gather, {"gather"});
  add(make_gather_grad, {"gather_grad"});
}

}  // namespace
}  // namespace lamina::cpu

LAMINA_PLUGIN("cpu", lamina::cpu::register_with)
