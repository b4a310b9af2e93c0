#include "graph/lazy_tensor.hpp"

#include <algorithm>
#include <memory>

#include "graph/require.hpp"

namespace lamina {
namespace {

void copy_bytes(const HostTensor& tensor, std::span<std::byte> target) {
  require(tensor.bytes.size() == target.size(), "a tensor of shape {} has {} bytes, but needs {}",
          shape_text(tensor.shape), tensor.bytes.size(), target.size());
  std::ranges::copy(tensor.bytes, target.begin());
}

}  // namespace

LazyTensor LazyTensor::zeros(Shape shape, DType dtype) {
  return {dtype, std::move(shape),
          [](std::span<std::byte> target) { std::ranges::fill(target, std::byte{}); }};
}

LazyTensor LazyTensor::holding(HostTensor tensor) {
  const auto held = std::make_shared<const HostTensor>(std::move(tensor));
  return {held->dtype, held->shape, [held](std::span<std::byte> target) { copy_bytes(*held, target); }};
}

LazyTensor LazyTensor::made_by(DType dtype, Shape shape, std::function<HostTensor()> make) {
  return {dtype, std::move(shape),
          [make = std::move(make)](std::span<std::byte> target) { copy_bytes(make(), target); }};
}

HostTensor LazyTensor::get() const {
  HostTensor tensor = HostTensor::zeros(shape, dtype);
  fill(tensor.bytes);
  return tensor;
}

LazyTensors holding_all(NamedTensors tensors) {
  LazyTensors held;
  for (auto& [name, tensor] : tensors) held[name] = LazyTensor::holding(std::move(tensor));
  return held;
}

NamedTensors get_all(const LazyTensors& tensors) {
  NamedTensors all;
  for (const auto& [name, tensor] : tensors) all[name] = tensor.get();
  return all;
}

}  // namespace lamina
