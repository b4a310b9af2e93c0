#pragma once

#include "fragment/script.hpp"

namespace lamina::gles {

/// A new context on a device that runs fragment shaders, and that device's limits.
struct FragmentHardware {
  std::shared_ptr<const Context> context;
  std::string name;  ///< With its driver's.
  bool software = false;
  DrawLimits limits;
};

/// The device and its limits on one line.
[[nodiscard]] std::string describe(const FragmentHardware& hardware);

/// Runs inference with the fragment shaders of OpenGL ES 2.0.
class FragmentDevice final : public Renderer {
 public:
  /// Throws a backend error for training, and for a precision that it has no use for.
  FragmentDevice(FragmentHardware hardware, const DeviceOptions& options);

  [[nodiscard]] std::string description() const override { return describe(hardware_); }
  [[nodiscard]] bool is_software_renderer() const override { return hardware_.software; }
  [[nodiscard]] Precision precision() const override;

  void finish() override;
  /// Both keep the context current from the first launch to the last, since leaving it flushes the driver.
  double time(const Launches& launches) override;
  [[nodiscard]] Launches record(Launches launches) override;

  [[nodiscard]] Offer offer(const Node& node) const;
  [[nodiscard]] Drawing plan(const Scene& scene) override;

 private:
  FragmentHardware hardware_;
  std::shared_ptr<Canvas> canvas_;
};

}  // namespace lamina::gles
