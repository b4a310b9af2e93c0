#pragma once

#include "train/patterns.hpp"

namespace lamina {

/// `model.init`: rules that take the place of the layers' own initial values.
class Initialization {
 public:
  explicit Initialization(Options& model);

  /// Throws a usage error for a rule that applies to none of them.
  void check(std::span<const Parameter> parameters) const;
  /// By the last rule that applies. It depends only on the seed and on the parameter's name and shape.
  [[nodiscard]] HostTensor value(const Parameter& parameter, std::uint64_t seed) const;

 private:
  struct Rule {
    TensorPatterns match;
    Origin origin;
    double mean = 0;
    double gain = 0;
    /// The deviation is `gain` over the root of the fans, weighed by these. With both at 0 it is `gain`.
    double fan_in_share = 0;
    double fan_out_share = 0;
    bool uniform = false;

    [[nodiscard]] bool uses_fans() const { return fan_in_share + fan_out_share > 0; }
    [[nodiscard]] bool applies_to(const Parameter& parameter) const;
    [[nodiscard]] double deviation(const Shape& shape) const;
  };

  static Rule read_rule(const Setting& setting);

  std::vector<Rule> rules_;
};

}  // namespace lamina
