#pragma once

#include <lamina/ops.hpp>

namespace lamina {

/// Copies every element of a tensor of this shape to the same position. Loop i runs along axis i.
[[nodiscard]] CopyRegion whole_region(const Shape& shape);

/// A node that copies `source` to `target`, whose shape is the same.
[[nodiscard]] Node copy_node(const Value& source, const Value& target, std::string layer);

}  // namespace lamina
