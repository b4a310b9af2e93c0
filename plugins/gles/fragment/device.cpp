#include "fragment/device.hpp"

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "fragment/objections.hpp"
#include "fragment/planner.hpp"

namespace lamina::gles {
namespace {

/// Holds a node's place until the whole scene is planned.
class Promise final : public Kernel {
 public:
  [[nodiscard]] std::string variant() const override { return "fragment shaders"; }
  void run(const Arguments& /*arguments*/) override {
    throw Error(Fault::other, "a node was run on a renderer without a plan");
  }
};

}  // namespace

std::string describe(const FragmentHardware& hardware) {
  const DrawLimits& limits = hardware.limits;
  return fmt::format("{}; fragment shaders, for inference in {}; {} samplers, {} texels a side",
                     hardware.name, limits.half_targets ? "half floats" : "fixed point", limits.pass.samplers,
                     limits.texture_side);
}

FragmentDevice::FragmentDevice(FragmentHardware hardware, const DeviceOptions& options)
    : hardware_(std::move(hardware)), canvas_(std::make_shared<Canvas>(hardware_.context)) {
  if (options.training) {
    throw Error(
        Fault::backend,
        "OpenGL ES 2.0 fragment shaders are for inference only: they have no fp32 storage for gradients. "
        "Train on cpu, or on a GPU with compute shaders");
  }
  if (options.precision == Precision::tf32 || options.precision == Precision::bf16)
    throw Error(Fault::backend, "OpenGL ES 2.0 fragment shaders store fp16 or fixed, and not tf32 or bf16");
  if (options.precision == Precision::fp16 && !hardware_.limits.half_targets)
    throw Error(Fault::backend, "this OpenGL ES device cannot draw into half floats; it stores fixed point");
  if (options.precision == Precision::fixed) hardware_.limits.half_targets = false;
}

Precision FragmentDevice::precision() const {
  return hardware_.limits.half_targets ? Precision::fp16 : Precision::fixed;
}

void FragmentDevice::finish() { hardware_.context->run("finish its work", glFinish); }

double FragmentDevice::time(const Launches& launches) {
  const Context::Scope scope(*hardware_.context);
  return Renderer::time(launches);
}

Launches FragmentDevice::record(Launches launches) { return hardware_.context->around(std::move(launches)); }

Offer FragmentDevice::offer(const Node& node) const {
  std::string objection = objection_to(node, hardware_.limits);
  return objection.empty() ? accept<Promise>() : decline(std::move(objection));
}

Drawing FragmentDevice::plan(const Scene& scene) { return plan_scene(scene, {canvas_, hardware_.limits}); }

}  // namespace lamina::gles
