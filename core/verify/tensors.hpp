#pragma once

#include <lamina/tensor.hpp>

namespace lamina {

/// Seeded values, uniform in [low, high), then converted to `dtype`. They are the same on every machine.
[[nodiscard]] HostTensor random_tensor(Shape shape, std::uint64_t seed, double low = -1, double high = 1,
                                       DType dtype = DType::f32);

/// |actual - expected| / |expected| in the L2 norm. It is infinite if the shapes differ, or if either
/// holds a NaN or an infinity that the other does not.
[[nodiscard]] double relative_error(const HostTensor& actual, const HostTensor& expected);

}  // namespace lamina
