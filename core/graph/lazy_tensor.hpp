#pragma once

#include <functional>
#include <map>

#include <lamina/tensor.hpp>

namespace lamina {

/// A tensor whose elements are fetched or made only when they are asked for, and straight into the memory
/// that they are wanted in. A model's weights so pass between files and devices without a copy of them all.
struct LazyTensor {
  DType dtype = DType::f32;
  Shape shape = {0};
  std::function<void(std::span<std::byte>)> fill;  ///< It is given `bytes()` of them.

  [[nodiscard]] static LazyTensor zeros(Shape shape, DType dtype);
  [[nodiscard]] static LazyTensor holding(HostTensor tensor);
  /// `make` must give a tensor of this type and shape.
  [[nodiscard]] static LazyTensor made_by(DType dtype, Shape shape, std::function<HostTensor()> make);

  [[nodiscard]] Index bytes() const { return byte_count(dtype, element_count(shape)); }
  [[nodiscard]] HostTensor get() const;
};

using NamedTensors = std::map<std::string, HostTensor, std::less<>>;
using LazyTensors = std::map<std::string, LazyTensor, std::less<>>;

[[nodiscard]] LazyTensors holding_all(NamedTensors tensors);
[[nodiscard]] NamedTensors get_all(const LazyTensors& tensors);

}  // namespace lamina
