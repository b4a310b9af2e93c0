#pragma once

#include "cli/invocation.hpp"
#include "verify/conformance.hpp"

namespace lamina::cli {

/// What `check` is asked to examine: a list of backends, and all that the plugins named by `--plugin`
/// register.
class CheckSubject {
 public:
  /// Opens no device. Throws if such a plugin does not load.
  explicit CheckSubject(Invocation& call);

  /// The operand, or else the one backend that those plugins add or extend, or else the CPU.
  [[nodiscard]] const std::string& backends() const { return backends_; }
  /// A case for each layer and loss that is not built in, and for each `--layer` and `--loss`.
  [[nodiscard]] std::vector<NamedCase> layer_cases() const;
  /// Throws a backend error if those plugins add what cases can run, but the report shows none of it.
  void require_reached(const ConformanceReport& report) const;

  /// Opens the subject, and without those plugins' kernels the reference and, for `--time`, the CPU.
  void with_engines(const std::function<void(const CaseEngines&)>& run) const;

 private:
  /// Whether it is a kernel of those plugins.
  [[nodiscard]] bool is_guest(const KernelFactory& factory) const;

  Invocation& call_;
  Registry added_;
  std::string backends_;
};

}  // namespace lamina::cli
