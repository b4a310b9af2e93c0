#pragma once

#include "model/parameter.hpp"

namespace lamina {

/// Picks tensors by name. A pattern is a shell's wildcard, and matches a whole name or the part of one before
/// a dot. One that starts with "!" takes back what those before it have picked.
class TensorPatterns {
 public:
  /// Reads one pattern or a list of them.
  TensorPatterns(Options& options, const std::string& key);

  [[nodiscard]] bool empty() const { return patterns_.empty(); }
  [[nodiscard]] bool picks(const std::string& name) const;
  /// Throws a usage error for a pattern that matches none of them, which must be a slip.
  void check(std::span<const Parameter> parameters) const;

 private:
  struct Pattern {
    std::string wildcard;
    bool excludes = false;
    Origin origin;

    [[nodiscard]] bool matches(const std::string& name) const;
  };

  std::vector<Pattern> patterns_;
};

}  // namespace lamina
