#pragma once

#include <string>

namespace lamina::cuda {

/// NVRTC, set up for one architecture. It needs no driver, and several threads may use it at once.
class Compiler {
 public:
  /// The architecture is the compute capability without its point, as in 90. Throws a backend error if NVRTC
  /// is missing, or has dropped that architecture.
  explicit Compiler(int architecture);

  /// As in "13.0".
  [[nodiscard]] static std::string version();

  /// A cubin; or, for an architecture that NVRTC does not know, PTX that the driver can finish. Throws a
  /// backend error that holds the log.
  [[nodiscard]] std::string compile(const std::string& text) const;

  /// Whether its programs may start before the launch that they follow has ended, and then wait by
  /// themselves.
  [[nodiscard]] bool starts_early() const { return target_ >= 90; }

 private:
  int target_;
  std::string target_option_;
  bool makes_cubin_;
};

}  // namespace lamina::cuda
