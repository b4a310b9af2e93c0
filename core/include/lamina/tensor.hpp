#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lamina {

/// Element types. `bit` packs eight elements a byte, the first in the lowest bit.
enum class DType : std::uint8_t { f32, f16, bf16, i32, u32, u8, bit };

using Index = std::int64_t;

/// Extents, outermost first. Activations are batch, channels, then spatial axes. A scalar has none.
using Shape = std::vector<Index>;

[[nodiscard]] constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
[[nodiscard]] constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }

/// Throws a usage error for a negative extent, or for more than 2^48 elements.
[[nodiscard]] Index element_count(std::span<const Index> shape);
[[nodiscard]] Index byte_count(DType dtype, Index elements);
[[nodiscard]] std::string_view dtype_name(DType dtype);
/// As in "[128, 1, 28, 28]".
[[nodiscard]] std::string shape_text(std::span<const Index> shape);

/// Reads one element of any type. A double holds every type's values exactly.
[[nodiscard]] double load_element(DType dtype, const std::byte* data, Index offset);
/// Writes one element of any type. Floats round to nearest even. Integers truncate and saturate,
/// and NaN becomes 0. A bit is set for any value but 0; threads may write bits of the same byte.
void store_element(DType dtype, std::byte* data, Index offset, double value);

/// A tensor in host memory, in row-major order.
struct HostTensor {
  DType dtype = DType::f32;
  Shape shape = {0};
  std::vector<std::byte> bytes;

  [[nodiscard]] static HostTensor zeros(Shape shape, DType dtype = DType::f32);
  [[nodiscard]] static HostTensor filled(Shape shape, double value, DType dtype = DType::f32);
  [[nodiscard]] static HostTensor from(Shape shape, std::span<const float> values);

  [[nodiscard]] Index size() const { return element_count(shape); }
  [[nodiscard]] double at(Index offset) const { return load_element(dtype, bytes.data(), offset); }
  void set(Index offset, double value) { store_element(dtype, bytes.data(), offset, value); }

  /// The elements as `T`, which must be the C++ type of `dtype`.
  template <class T = float>
  [[nodiscard]] std::span<T> values() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <class T = float>
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  bool operator==(const HostTensor&) const = default;
};

}  // namespace lamina
