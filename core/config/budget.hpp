#pragma once

#include <lamina/setting.hpp>

namespace lamina {

/// Bounds the trees that a config grows into. Aliases and blocks multiply, so that a few lines could
/// otherwise fill any memory.
class Budget {
 public:
  static constexpr std::size_t deepest = 64;
  static constexpr std::size_t mebibytes = 64;

  /// Accounts for a copy of the tree, `depth` levels down. Past a limit it fails at `where`.
  void spend(const Setting& tree, const Origin& where, std::size_t depth = 0);

 private:
  std::size_t bytes_ = 0;
};

}  // namespace lamina
