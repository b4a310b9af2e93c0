#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>

#include <lamina/tensor.hpp>

#include "graph/require.hpp"

namespace lamina {
namespace {

constexpr Index most_elements = Index{1} << 48;

/// A 16-bit float: a sign, an exponent, and a mantissa in the bits that remain.
template <int ExponentBits>
struct ShortFloat {
  static constexpr int mantissa_bits = 15 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr int implicit_one = 1 << mantissa_bits;
  static constexpr int infinity = ((1 << ExponentBits) - 1) << mantissa_bits;
  static constexpr int sign = 0x8000;

  static double decode(std::uint16_t bits) {
    const int magnitude = bits & ~sign;
    const int exponent = std::max(magnitude >> mantissa_bits, 1);
    double value = std::ldexp(magnitude - (exponent - 1) * implicit_one, exponent - bias - mantissa_bits);
    if (magnitude == infinity) value = std::numeric_limits<double>::infinity();
    if (magnitude > infinity) value = std::numeric_limits<double>::quiet_NaN();
    return (bits & sign) != 0 ? -value : value;
  }

  static std::uint16_t encode(double value) {
    if (std::isnan(value)) return infinity | (implicit_one / 2);
    const double magnitude = std::min(std::abs(value), std::ldexp(1.0, bias + 1));
    const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
    // A mantissa that rounds up carries into the exponent, and from the largest one into infinity.
    const int mantissa = static_cast<int>(std::nearbyint(std::ldexp(magnitude, mantissa_bits - exponent)));
    const int bits = (exponent + bias - 1) * implicit_one + mantissa;
    return static_cast<std::uint16_t>(std::signbit(value) ? bits | sign : bits);
  }
};

using Half = ShortFloat<5>;
using BrainFloat = ShortFloat<8>;

template <class T>
T read(const std::byte* data, Index offset) {
  T element{};
  std::memcpy(&element, data + offset * Index{sizeof(T)}, sizeof(T));
  return element;
}

template <class T>
void write(std::byte* data, Index offset, T element) {
  std::memcpy(data + offset * Index{sizeof(T)}, &element, sizeof(T));
}

template <class T>
T saturate(double value) {
  using Limits = std::numeric_limits<T>;
  return std::isnan(value) ? 0 : static_cast<T>(std::clamp<double>(value, Limits::min(), Limits::max()));
}

void write_bit(std::byte* data, Index offset, bool set) {
  const std::atomic_ref byte(*reinterpret_cast<std::uint8_t*>(data + offset / 8));
  const auto mask = static_cast<std::uint8_t>(1 << (offset % 8));
  if (set) {
    byte.fetch_or(mask, std::memory_order_relaxed);
  } else {
    byte.fetch_and(static_cast<std::uint8_t>(~mask), std::memory_order_relaxed);
  }
}

}  // namespace

Index element_count(std::span<const Index> shape) {
  Index count = 1;
  for (const Index extent : shape) {
    if (extent < 0 || __builtin_mul_overflow(count, extent, &count) || count > most_elements) {
      throw Error(Fault::usage, fmt::format("the shape {} is negative or too large", shape_text(shape)));
    }
  }
  return count;
}

Index byte_count(DType dtype, Index elements) {
  constexpr std::array<Index, 7> bits = {32, 16, 16, 32, 32, 8, 1};
  return ceil_div(elements * bits.at(static_cast<std::size_t>(dtype)), 8);
}

std::string_view dtype_name(DType dtype) {
  constexpr std::array names = {"f32", "f16", "bf16", "i32", "u32", "u8", "bit"};
  return names.at(static_cast<std::size_t>(dtype));
}

std::string shape_text(std::span<const Index> shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

double load_element(DType dtype, const std::byte* data, Index offset) {
  switch (dtype) {
    case DType::f32:
      return read<float>(data, offset);
    case DType::f16:
      return Half::decode(read<std::uint16_t>(data, offset));
    case DType::bf16:
      return BrainFloat::decode(read<std::uint16_t>(data, offset));
    case DType::i32:
      return read<std::int32_t>(data, offset);
    case DType::u32:
      return read<std::uint32_t>(data, offset);
    case DType::u8:
      return read<std::uint8_t>(data, offset);
    case DType::bit:
      break;
  }
  return (read<std::uint8_t>(data, offset / 8) >> (offset % 8)) & 1;
}

void store_element(DType dtype, std::byte* data, Index offset, double value) {
  switch (dtype) {
    case DType::f32:
      write(data, offset, static_cast<float>(value));
      break;
    case DType::f16:
      write(data, offset, Half::encode(value));
      break;
    case DType::bf16:
      write(data, offset, BrainFloat::encode(value));
      break;
    case DType::i32:
      write(data, offset, saturate<std::int32_t>(value));
      break;
    case DType::u32:
      write(data, offset, saturate<std::uint32_t>(value));
      break;
    case DType::u8:
      write(data, offset, saturate<std::uint8_t>(value));
      break;
    case DType::bit:
      write_bit(data, offset, value != 0);
      break;
  }
}

HostTensor HostTensor::zeros(Shape shape, DType dtype) {
  const Index bytes = byte_count(dtype, element_count(shape));
  return {dtype, std::move(shape), std::vector<std::byte>(bytes)};
}

HostTensor HostTensor::filled(Shape shape, double value, DType dtype) {
  HostTensor tensor = zeros(std::move(shape), dtype);
  const Index size = tensor.size();
  for (Index i = 0; i < size; ++i) tensor.set(i, value);
  return tensor;
}

HostTensor HostTensor::from(Shape shape, std::span<const float> values) {
  HostTensor tensor = zeros(std::move(shape));
  require(tensor.size() == std::ssize(values), "{} values do not fill the shape {}", values.size(),
          shape_text(tensor.shape));
  std::ranges::copy(values, tensor.values().begin());
  return tensor;
}

}  // namespace lamina
