#include "config/budget.hpp"

#include <fmt/core.h>

namespace lamina {

void Budget::spend(const Setting& tree, const Origin& where, std::size_t depth) {
  if (depth > deepest) where.fail(fmt::format("nested more than {} levels deep", deepest));
  bytes_ += sizeof(Setting) + tree.key.size() + tree.text.size();
  if (bytes_ > mebibytes << 20U) where.fail(fmt::format("the config expands to more than {} MiB", mebibytes));
  for (const Setting& item : tree.items) spend(item, where, depth + 1);
}

}  // namespace lamina
