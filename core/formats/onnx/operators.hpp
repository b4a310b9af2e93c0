#pragma once

#include "formats/onnx/primitives.hpp"

namespace lamina::onnx {

/// One node of the graph, on its way to becoming layers.
struct Use {
  Assembly& model;
  const Document& document;
  const Operation& node;
  std::vector<std::optional<Operand>> inputs;
  std::size_t outputs = 1;  ///< How many are needed.
  Operands later_outputs;   ///< Those after the first.

  [[nodiscard]] bool has(std::size_t position) const { return position < inputs.size() && inputs[position]; }
  // These throw an `Error` for an input that is left out, or is not what they need.
  [[nodiscard]] const Operand& in(std::size_t position) const;
  [[nodiscard]] Operands all_inputs() const;
  /// An input of known numbers. `what` names it for messages.
  [[nodiscard]] const Operand& constant(std::size_t position, std::string_view what) const;
  /// What earlier opsets have as the attribute of this name, and later ones as an input. Empty if it is
  /// absent.
  [[nodiscard]] Formulas list(std::size_t position, std::string_view name) const;
  /// A `list` of axes of `x`, as counted from 0.
  [[nodiscard]] Shape axes(std::size_t position, const Operand& x) const;
};

struct Operator {
  /// Returns the first output.
  std::function<Operand(Use&)> translate;
  /// Those that it understands, with spaces between. `mode=a|b` names the only values that it supports.
  std::string attributes;
  std::size_t most_outputs = 1;
};

using Operators = std::map<std::string, Operator, std::less<>>;

/// Every operator that can be imported.
[[nodiscard]] Operators supported_operators();

// One function for each file of operators.
void add_arithmetic_operators(Operators& operators);
void add_layer_operators(Operators& operators);
void add_shape_operators(Operators& operators);

}  // namespace lamina::onnx
