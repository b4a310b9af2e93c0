#include "formats/onnx/operators.hpp"

#include <algorithm>

#include "graph/require.hpp"

namespace lamina::onnx {

const Operand& Use::in(std::size_t position) const {
  if (position < inputs.size()) {
    if (const auto& input = inputs[position]) return *input;
  }
  throw Error(Fault::data, fmt::format("its input {} is missing", position));
}

Operands Use::all_inputs() const {
  Operands all = {in(0)};
  for (std::size_t i = 1; i < inputs.size(); ++i) all.push_back(in(i));
  return all;
}

const Operand& Use::constant(std::size_t position, std::string_view what) const {
  const Operand& x = in(position);
  require(x.known && are_numbers(x.known->terms),
          "a {} computed from the data, from sizes or by a reduction is not supported", what);
  return x;
}

Formulas Use::list(std::size_t position, std::string_view name) const {
  if (const auto found = node.attributes.find(name); found != node.attributes.end()) {
    const auto* reals = std::get_if<std::vector<float>>(&found->second);
    return reals != nullptr ? Formulas(reals->begin(), reals->end()) : formulas_of(node.get<Shape>(name));
  }
  if (!has(position)) return {};
  require(in(position).known != nullptr, "\"{}\" that depends on the data is not supported", name);
  return in(position).known->elements();
}

Shape Use::axes(std::size_t position, const Operand& x) const {
  Shape given = whole_numbers(list(position, "axes"));
  for (Index& axis : given) axis = x.axis(axis);
  require(std::set(given.begin(), given.end()).size() == given.size(), "it names an axis twice");
  return given;
}

Operators supported_operators() {
  Operators operators;
  add_arithmetic_operators(operators);
  add_layer_operators(operators);
  add_shape_operators(operators);
  return operators;
}

}  // namespace lamina::onnx
