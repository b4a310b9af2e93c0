#pragma once

#include <lamina/ops.hpp>

// Shape rules that several ops share. Each throws a usage error where its operands do not fit.

namespace lamina {

/// The shape that both broadcast to, as in NumPy.
[[nodiscard]] Shape broadcast_shapes(const Shape& first, const Shape& second);

/// The axes of `domain` along which a tensor of `shape` is repeated.
[[nodiscard]] std::vector<int> broadcast_axes(const Shape& shape, const Shape& domain);

/// `shape`, with each spatial extent replaced by the number of places that the window takes on it.
[[nodiscard]] Shape windowed_shape(Shape shape, const Window& window, bool ceil_mode = false);

}  // namespace lamina
