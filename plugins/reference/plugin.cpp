#include <lamina/plugin.hpp>

#include "ops.hpp"

namespace lamina::reference {
namespace {

constexpr const char* backend_name = "reference";
constexpr const char* device_description = "plain loops in double precision, 1 thread";

class ReferenceDevice final : public HostDevice {
 public:
  [[nodiscard]] std::string description() const override { return device_description; }
};

using Loops = void (*)(const Node&, const Arguments&);

class ReferenceKernel final : public Kernel {
 public:
  explicit ReferenceKernel(Loops loops) : loops_(loops) {}

  [[nodiscard]] std::string variant() const override { return "plain loops"; }

  Resources prepare(const Node& node) override {
    node_ = node;
    return {};
  }

  void run(const Arguments& arguments) override { loops_(node_, arguments); }

 private:
  Loops loops_;
  Node node_;
};

std::unique_ptr<Device> open(const DeviceOptions& options) {
  if (options.precision != Precision::fp32)
    throw Error(Fault::backend, "the reference backend stores fp32 only");
  return std::make_unique<ReferenceDevice>();
}

void register_with(Registry& registry) {
  registry.backends.add(
      backend_name,
      {.priority = -1, .list = [] { return std::vector<std::string>{device_description}; }, .open = open});

  const auto add = [&](const char* op, Loops loops) {
    registry.kernels.push_back(
        {backend_name, op, [loops](const Node&, Device&) { return accept<ReferenceKernel>(loops); }});
  };
  add("conv", conv);
  add("conv_input_grad", conv_input_grad);
  add("conv_weight_grad", conv_weight_grad);
  add("matmul", matmul);
  add("pool", pool);
  add("pool_grad", pool_grad);
  add("resample", resample);
  add("resample_grad", resample_grad);
  add("map", map);
  add("reduce", map);
  add("copy", copy);
  add("gather", gather);
  add("gather_grad", gather_grad);
}

}  // namespace
}  // namespace lamina::reference

LAMINA_PLUGIN("reference", lamina::reference::register_with)
