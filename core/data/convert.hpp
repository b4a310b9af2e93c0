#pragma once

#include <lamina/tensor.hpp>

namespace lamina {

/// The same numbers in another element type.
[[nodiscard]] inline HostTensor converted(HostTensor tensor, DType dtype) {
  if (tensor.dtype == dtype) return tensor;
  HostTensor result = HostTensor::zeros(tensor.shape, dtype);
  const Index count = tensor.size();
  for (Index i = 0; i < count; ++i) result.set(i, tensor.at(i));
  return result;
}

}  // namespace lamina
