#pragma once

#include <functional>
#include <optional>

#include <lamina/expr.hpp>

namespace lamina {

/// Arithmetic that a config writes as text: on the elements of a layer's inputs, as in "a * sigmoid(b)", or
/// on the extents of earlier layers, as in "size(conv3, 2) * 2". Whatever is made of numbers alone is folded
/// at once. Mistakes are usage errors.
class Formula {
 public:
  enum class Kind : std::uint8_t { number, input, size, call };

  Formula(double number = 0) : number_(number) {}

  [[nodiscard]] static Formula parse(std::string_view text);
  [[nodiscard]] static Formula whole(Index number) { return static_cast<double>(number); }
  /// An element of the input that is written `a` for 0, `b` for 1, and so on.
  [[nodiscard]] static Formula input(Index position);
  [[nodiscard]] static Formula size(std::string layer, Index axis);
  /// The operators are the functions "+", "-", "*" and "/".
  [[nodiscard]] static Formula call(std::string_view function, std::vector<Formula> operands);

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::optional<double> number() const;
  /// An input's position, or a size's axis.
  [[nodiscard]] Index index() const { return static_cast<Index>(number_); }
  /// A call's function, or a size's layer.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<Formula>& operands() const { return operands_; }

  /// With each input, or each size, replaced by what `replace` makes of it.
  [[nodiscard]] Formula replacing(Kind kind, const std::function<Formula(const Formula&)>& replace) const;
  /// For a map over these tensors. It must hold no sizes.
  [[nodiscard]] Expr over(std::span<const Value> inputs) const;
  /// What parses back to it.
  [[nodiscard]] std::string text() const;

  bool operator==(const Formula&) const = default;

 private:
  Kind kind_ = Kind::number;
  int terms_ = 1;
  double number_;
  std::string name_;
  std::vector<Formula> operands_;
};

[[nodiscard]] Formula operator+(const Formula& a, const Formula& b);
[[nodiscard]] Formula operator-(const Formula& a, const Formula& b);
[[nodiscard]] Formula operator*(const Formula& a, const Formula& b);
[[nodiscard]] Formula operator/(const Formula& a, const Formula& b);

}  // namespace lamina
