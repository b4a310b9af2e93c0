#include "fragment/bounds.hpp"

#include <algorithm>

namespace lamina::gles {
namespace {

Extremes product(Extremes a, Extremes b) {
  const std::array corners = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  if (std::ranges::any_of(corners, [](double corner) { return std::isnan(corner); })) return unbounded;
  return {std::ranges::min(corners), std::ranges::max(corners)};
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Extremes result_of(Opcode opcode, Extremes a, Extremes b, Extremes c) {
  // clang-format off
  switch (opcode) {
    case Opcode::negate:     return {-a.high, -a.low};
    case Opcode::abs:        return {0, std::max(-a.low, a.high)};
    case Opcode::tanh:       return {std::tanh(a.low), std::tanh(a.high)};
    case Opcode::erf:        return {std::erf(a.low), std::erf(a.high)};
    case Opcode::sigmoid:    return {sigmoid(a.low), sigmoid(a.high)};
    case Opcode::add:        return {a.low + b.low, a.high + b.high};
    case Opcode::subtract:   return {a.low - b.high, a.high - b.low};
    case Opcode::multiply:   return product(a, b);
    case Opcode::divide:     return b.low > 0 || b.high < 0 ? product(a, {1 / b.high, 1 / b.low}) : unbounded;
    case Opcode::min:        return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Opcode::max:        return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Opcode::less:
    case Opcode::less_equal:
    case Opcode::equal:      return {0, 1};
    case Opcode::select:     return joined(b, c);
    default:                 return unbounded;
  }
  // clang-format on
}

}  // namespace

Extremes joined(Extremes first, Extremes second) {
  return {std::min(first.low, second.low), std::max(first.high, second.high)};
}

Extremes bounds_of(const Program& program, int result, std::span<const Extremes> inputs) {
  std::vector<Extremes> known;
  const auto at = [&](int position) { return position < 0 ? unbounded : known[position]; };
  for (const Instruction& instruction : program.instructions) {
    const auto [a, b, c] = instruction.operands;
    Extremes bounds = result_of(instruction.opcode, at(a), at(b), at(c));
    if (instruction.opcode == Opcode::input) bounds = inputs[instruction.argument];
    if (instruction.opcode == Opcode::constant) bounds = {instruction.constant, instruction.constant};
    known.push_back(bounds.low <= bounds.high ? bounds : unbounded);
  }
  return known[result];
}

}  // namespace lamina::gles
