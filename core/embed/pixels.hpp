#pragma once

#include <lamina/model.hpp>

namespace lamina {

/// A copy, in grey or in red, green and blue. Throws a usage error if the description cannot be right.
[[nodiscard]] Image copy_of(const Pixels& pixels);

}  // namespace lamina
