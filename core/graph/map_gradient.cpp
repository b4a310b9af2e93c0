#include <numbers>
#include <utility>

#include <lamina/builder.hpp>

#include "graph/formulas.hpp"
#include "graph/geometry.hpp"
#include "graph/gradient_rules.hpp"

namespace lamina {
namespace {

/// What an instruction with result y and gradient g passes to each operand. The rules use y where
/// they can, since it is more often kept than the operands are.
std::vector<std::optional<Expr>> operand_gradients(const Instruction& instruction,
                                                   std::span<const Expr> forward, const Expr& y,
                                                   const Expr& g) {
  if (arity(instruction.opcode) == 0) return {};
  const Expr& a = forward[instruction.operands[0]];
  const Expr& b = forward[instruction.operands[arity(instruction.opcode) > 1 ? 1 : 0]];
  // The result shows which operand won only against a constant: any other may round differently this time.
  const Expr& rival = b.term().opcode == Opcode::constant ? y : a;
  switch (instruction.opcode) {
    case Opcode::negate:
      return {-g};
    case Opcode::abs:
      return {g * ((a > 0) - (a < 0))};
    case Opcode::sqrt:
      return {g * 0.5 / y};
    case Opcode::exp:
      return {g * y};
    case Opcode::log:
      return {g / a};
    case Opcode::tanh:
      return {g * (1 - y * y)};
    case Opcode::sigmoid:
      return {g * y * (1 - y)};
    case Opcode::erf:
      return {g * exp(-(a * a)) * (2 * std::numbers::inv_sqrtpi)};
    case Opcode::add:
      return {g, g};
    case Opcode::subtract:
      return {g, -g};
    case Opcode::multiply:
      return {g * b, g * a};
    case Opcode::divide:
      return {g / b, -(g * y / b)};
    case Opcode::min:
      return {select(rival < b, g, 0), select(rival < b, 0, g)};
    case Opcode::max:
      return {select(rival > b, g, 0), select(rival > b, 0, g)};
    case Opcode::select:
      return {std::nullopt, select(a, g, 0), select(a, 0, g)};
    default:
      return {};
  }
}

/// Each instruction's formula, read from the node's outputs where it is stored there.
std::vector<Expr> forward_formulas(const Node& node, const Map& map) {
  std::vector<Expr> formulas;
  for (const Instruction& instruction : map.program.instructions) {
    Expr formula = lift(node, instruction, formulas);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const bool stored = map.reducers[i] == Reducer::none && node.outputs[i].dtype == DType::f32;
      if (stored && map.program.results[i] == std::ssize(formulas)) formula = node.outputs[i];
    }
    formulas.push_back(formula);
  }
  return formulas;
}

/// Elements that tie for a maximum share its gradient evenly. They are found by comparing stored
/// elements with their own maximum, since a formula worked out twice need not round the same way.
Expr spread_over_maxima(Graph& graph, const Map& op, const Expr& formula, const Value& gradient) {
  const Value elements = map(graph, formula, op.domain);
  const Expr wins = equal(elements, reduce(graph, Reducer::max, elements, op.axes));
  return wins * gradient / reduce(graph, Reducer::sum, wins, op.axes);
}

void accumulate(std::optional<Expr>& total, const Expr& part) { total = total ? *total + part : part; }

/// Sums a formula over the axes of the domain along which `input` was repeated.
Value sum_to_shape(Graph& graph, const Expr& formula, const Shape& domain, const Value& input) {
  const std::vector<int> axes = broadcast_axes(input.shape, domain);
  Value total = formula.term().value;
  if (formula.term().opcode != Opcode::input || total.shape != domain || !axes.empty()) {
    total = evaluate(graph, {{formula, axes.empty() ? Reducer::none : Reducer::sum}}, axes, domain).front();
  }
  return cast(graph, reshape(graph, total, input.shape), input.dtype);
}

}  // namespace

Gradient map_gradient(Graph& graph, const Node& node, std::size_t input,
                      std::span<const Gradient> output_gradients) {
  const Map& map = std::get<Map>(node.op);
  const std::vector<Instruction>& instructions = map.program.instructions;
  const std::vector<Expr> forward = forward_formulas(node, map);

  std::vector<std::optional<Expr>> adjoints(instructions.size());
  for (std::size_t i = 0; i < output_gradients.size(); ++i) {
    const Gradient& gradient = output_gradients[i];
    if (!gradient) continue;
    const int result = map.program.results[i];
    accumulate(adjoints[result], map.reducers[i] == Reducer::max
                                     ? spread_over_maxima(graph, map, forward[result], *gradient)
                                     : Expr(*gradient));
  }

  std::optional<Expr> total;
  for (Index i = std::ssize(instructions) - 1; i >= 0; --i) {
    const Instruction& instruction = instructions[i];
    const std::optional<Expr>& adjoint = adjoints[i];
    if (!adjoint) continue;
    if (instruction.opcode == Opcode::input && std::cmp_equal(instruction.argument, input)) {
      accumulate(total, *adjoint);
    }
    std::size_t operand = 0;
    for (const std::optional<Expr>& part : operand_gradients(instruction, forward, forward[i], *adjoint)) {
      if (part) accumulate(adjoints[instruction.operands[operand]], *part);
      ++operand;
    }
  }
  if (!total) return {};
  return sum_to_shape(graph, *total, map.domain, node.inputs[input]);
}

}  // namespace lamina
