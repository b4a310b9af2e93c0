// A backend whose matmul gives zeros, and which declines every convolution.

#include <algorithm>

#include <lamina/plugin.hpp>

namespace lamina::test {
namespace {

class FaultyDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string description() const override { return "faulty"; }
};

class Zeros final : public Kernel {
 public:
  [[nodiscard]] std::string variant() const override { return "zeros"; }
  void run(const Arguments& arguments) override {
    std::fill_n(arguments.outputs[0].data(), arguments.outputs[0].bytes, std::byte{0});
  }
};

void register_with(Registry& registry) {
  registry.backends.add("faulty",
                        {.priority = -1,
                         .list = [] { return std::vector<std::string>{"faulty"}; },
                         .open = [](const DeviceOptions&) { return std::make_unique<FaultyDevice>(); }});
  registry.kernels.push_back({"faulty", "matmul", [](const Node&, Device&) { return accept<Zeros>(); }});
  registry.kernels.push_back({"faulty", "conv", [](const Node&, Device&) { return decline("too hard"); }});
}

}  // namespace
}  // namespace lamina::test

LAMINA_PLUGIN("faulty", lamina::test::register_with)
