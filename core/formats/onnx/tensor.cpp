#include "formats/onnx/tensor.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "graph/require.hpp"

namespace lamina::onnx {
namespace {

/// The offset of each element of `shape`, in row-major order, where its axes have these strides.
std::vector<Index> strided_offsets(const Shape& shape, const Shape& steps) {
  std::vector<Index> offsets = {0};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<Index> deeper;
    deeper.reserve(offsets.size() * shape[axis]);
    for (const Index offset : offsets) {
      for (Index i = 0; i < shape[axis]; ++i) deeper.push_back(offset + i * steps[axis]);
    }
    offsets = std::move(deeper);
  }
  return offsets;
}

Index count_before(const Shape& shape, Index axis) { return element_count(std::span(shape).first(axis)); }
Index count_from(const Shape& shape, Index axis) { return element_count(std::span(shape).subspan(axis)); }

}  // namespace

bool is_real(Type type) {
  return type == Type::float32 || type == Type::float16 || type == Type::float64 || type == Type::bfloat16;
}

bool is_supported(Type type) {
  constexpr std::array whole = {Type::uint8,  Type::int8,   Type::int32,  Type::int64,
                                Type::uint32, Type::uint64, Type::boolean};
  return is_real(type) || std::ranges::count(whole, type) > 0;
}

std::string type_name(Type type) {
  constexpr std::array names = {"undefined", "float",  "uint8",     "int8",       "uint16",  "int16",
                                "int32",     "int64",  "string",    "bool",       "float16", "double",
                                "uint32",    "uint64", "complex64", "complex128", "bfloat16"};
  const auto number = static_cast<std::size_t>(type);
  return number < names.size() ? names[number] : fmt::format("number {}", number);
}

double decimal(float number) {
  const std::string text = fmt::format("{}", number);
  double result = number;
  std::from_chars(text.data(), text.data() + text.size(), result);
  return result;
}

Formulas formulas_of(const Shape& numbers) {
  Formulas formulas(numbers.size());
  std::ranges::transform(numbers, formulas.begin(), Formula::whole);
  return formulas;
}

bool are_numbers(const Formulas& formulas) {
  return std::ranges::count(formulas, Formula::Kind::number, &Formula::kind) == std::ssize(formulas);
}

Shape whole_numbers(const Formulas& formulas) {
  Shape numbers(formulas.size());
  std::ranges::transform(formulas, numbers.begin(), [](const Formula& formula) {
    const double number = formula.number().value_or(NAN);
    require(!std::isnan(number), "it needs a plain number where it has {}", formula.text());
    return static_cast<Index>(std::clamp(number, -0x1p62, 0x1p62));
  });
  return numbers;
}

Tensor Tensor::of(Type type, Shape shape, Formulas elements) {
  Tensor tensor{type, std::move(shape)};
  tensor.reals.reserve(elements.size());
  for (const Formula& element : elements) {
    const std::optional<double> number = element.number();
    if (!number || (!is_real(type) && static_cast<float>(*number) != *number)) {
      return {type, std::move(tensor.shape), {}, std::move(elements)};
    }
    tensor.reals.push_back(static_cast<float>(*number));
  }
  return tensor;
}

Tensor Tensor::list(Type type, Formulas elements) {
  Shape shape = {std::ssize(elements)};
  return of(type, std::move(shape), std::move(elements));
}

Formulas Tensor::elements() const { return terms.empty() ? Formulas(reals.begin(), reals.end()) : terms; }

HostTensor Tensor::on_host() const {
  if (terms.empty()) return HostTensor::from(shape, reals);
  HostTensor tensor = HostTensor::zeros(shape);
  for (Index i = 0; i < std::ssize(terms); ++i) tensor.set(i, terms[i].number().value_or(NAN));
  return tensor;
}

Tensor Tensor::picked(Shape picked_shape, std::span<const Index> offsets) const {
  const auto pick = [&]<class T>(const std::vector<T>& all) {
    std::vector<T> some;
    some.reserve(offsets.size());
    for (const Index offset : offsets) some.push_back(all[offset]);
    return some;
  };
  if (terms.empty()) return {type, std::move(picked_shape), pick(reals)};
  return of(type, std::move(picked_shape), pick(terms));
}

Tensor Tensor::transposed(const Shape& order) const {
  Shape extents;
  Shape steps;
  for (const Index axis : order) {
    extents.push_back(shape[axis]);
    steps.push_back(count_from(shape, axis + 1));
  }
  return picked(extents, strided_offsets(extents, steps));
}

Tensor Tensor::expanded(const Shape& wider) const {
  Shape steps(wider.size() - shape.size(), 0);
  for (Index axis = 0; axis < std::ssize(shape); ++axis)
    steps.push_back(shape[axis] == 1 ? 0 : count_from(shape, axis + 1));
  return picked(wider, strided_offsets(wider, steps));
}

Tensor Tensor::gathered(Index axis, std::span<const Index> positions) const {
  const Index inner = count_from(shape, axis + 1);
  const Index rows = count_before(shape, axis);
  std::vector<Index> offsets;
  for (Index row = 0; row < rows; ++row) {
    for (const Index position : positions) {
      for (Index i = 0; i < inner; ++i) offsets.push_back((row * shape[axis] + position) * inner + i);
    }
  }
  Shape extents = shape;
  extents[axis] = std::ssize(positions);
  return picked(std::move(extents), offsets);
}

Tensor joined(std::span<const Tensor* const> parts, Index axis) {
  Shape shape = parts[0]->shape;
  Index extent = 0;
  for (const Tensor* part : parts) {
    if (part->shape.size() == shape.size()) shape[axis] = part->shape[axis];
    require(part->shape == shape, "{} and {} cannot be joined along axis {}", shape_text(parts[0]->shape),
            shape_text(part->shape), axis);
    extent += shape[axis];
  }
  shape[axis] = extent;
  const Index rows = count_before(shape, axis);
  Formulas elements;
  for (Index row = 0; row < rows; ++row) {
    for (const Tensor* part : parts) {
      const Index run = count_from(part->shape, axis);
      for (Index i = 0; i < run; ++i) elements.push_back(part->at(row * run + i));
    }
  }
  return Tensor::of(parts[0]->type, std::move(shape), std::move(elements));
}

}  // namespace lamina::onnx
