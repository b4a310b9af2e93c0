#pragma once

#include "layers/formula.hpp"

namespace lamina::onnx {

/// Element types, by ONNX's numbers. Others keep their number, and have no name here.
enum class Type : std::uint8_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  int32 = 6,
  int64 = 7,
  boolean = 9,
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16
};

[[nodiscard]] bool is_real(Type type);
[[nodiscard]] bool is_supported(Type type);
[[nodiscard]] std::string type_name(Type type);

/// The shortest decimal that reads back as the same float: 0.1, and not 0.10000000149.
[[nodiscard]] double decimal(float number);

using Formulas = std::vector<Formula>;

[[nodiscard]] Formulas formulas_of(const Shape& numbers);
[[nodiscard]] bool are_numbers(const Formulas& formulas);
/// The formulas must be numbers. Those beyond 2^62 either way are cut to that.
[[nodiscard]] Shape whole_numbers(const Formulas& formulas);

/// A tensor that is known before the model runs. It may be empty, and its elements may be formulas on sizes.
/// One of an unsupported type has no elements.
struct Tensor {
  Type type = Type::float32;
  Shape shape;
  std::vector<float> reals;  ///< The elements, if a float holds each of them. Otherwise they are `terms`.
  Formulas terms;

  [[nodiscard]] static Tensor of(Type type, Shape shape, Formulas elements);
  [[nodiscard]] static Tensor list(Type type, Formulas elements);

  [[nodiscard]] Index size() const { return element_count(shape); }
  [[nodiscard]] Formula at(Index offset) const {
    return terms.empty() ? Formula(reals[offset]) : terms[offset];
  }
  [[nodiscard]] Formulas elements() const;
  /// Its elements must be numbers.
  [[nodiscard]] HostTensor on_host() const;

  /// The elements at these offsets, as a tensor of the given shape.
  [[nodiscard]] Tensor picked(Shape picked_shape, std::span<const Index> offsets) const;
  [[nodiscard]] Tensor transposed(const Shape& order) const;
  /// Its shape must broadcast to `wider`.
  [[nodiscard]] Tensor expanded(const Shape& wider) const;
  /// With only these positions of one axis.
  [[nodiscard]] Tensor gathered(Index axis, std::span<const Index> positions) const;

  bool operator==(const Tensor&) const = default;
};

/// Throws a usage error unless they differ along that axis alone.
[[nodiscard]] Tensor joined(std::span<const Tensor* const> parts, Index axis);

}  // namespace lamina::onnx
