#pragma once

#include <lamina/device.hpp>

// Convolution, pooling and resampling all say which inputs each output reads, one spatial axis at a time.
// An op and its gradients follow the same links, in opposite directions.

namespace lamina::reference {

/// An output reads an input. Both are positions along one axis, or offsets in a plane.
struct Link {
  Index output = 0;
  Index input = 0;
  double weight = 1;
};

using Links = std::vector<Link>;

/// The shapes of x and y as so many planes: the spatial elements of one channel of one sample.
struct Planes {
  Planes(const Shape& x_shape, const Shape& y_shape);

  /// The links of a plane, given those of each axis. An output meets its inputs in row-major order.
  [[nodiscard]] Links join(const std::function<Links(std::size_t axis)>& links_along) const;

  Shape x_extents;
  Shape y_extents;
  Index x_size;
  Index y_size;
  Index count;  ///< In x.
};

/// Each element of y is the weighted sum of the inputs that it reads.
void mix(const Planes& planes, const Links& links, const float* x, float* y);
/// The gradient of `mix`.
void spread(const Planes& planes, const Links& links, const float* dy, float* dx);

/// Rounds sums into a tensor.
void store(const std::vector<double>& sums, float* target);

}  // namespace lamina::reference
