#include "maps/strip_idioms.hpp"

#include <optional>

namespace lamina::cpu {
namespace {

/// A comparison of a value with a constant.
struct Threshold {
  int value;
  float limit;
  bool above;

  [[nodiscard]] bool passes(float x) const { return above ? limit < x : x < limit; }
};

class Idioms {
 public:
  explicit Idioms(const Program& program) : program_(&program) {}

  /// min(max(v, low), high)
  [[nodiscard]] std::vector<Recipe> clamp(int value) const {
    const int inner = at(value).operands[0];
    const std::optional<float> high = bound(value, Opcode::min);
    const std::optional<float> low = bound(inner, Opcode::max);
    if (!low || !high) return {};
    return {{.action = Action::clamp, .held = at(inner).operands[0], .low = *low, .high = *high}};
  }

  /// select(0 < v, v, v * slope)
  [[nodiscard]] std::vector<Recipe> leak(int value) const {
    const auto [condition, v, negative] = at(value).operands;
    if (tested_for_sign(condition) != v || at(negative).opcode != Opcode::multiply ||
        at(negative).operands[0] != v)
      return {};
    return {{Action::leak, v, at(negative).operands[1]}};
  }

  /// select(0 < v, g, 0) + select(0 < v, 0, g) * slope
  [[nodiscard]] std::vector<Recipe> leak_gradient(int value) const {
    const auto [kept, leaked, unused] = at(value).operands;
    if (!is_gate(kept) || at(leaked).opcode != Opcode::multiply) return {};
    const auto [condition, g, zero] = at(kept).operands;
    const int v = tested_for_sign(condition);
    if (v < 0 || at(at(leaked).operands[0]) != Instruction{Opcode::select, {condition, zero, g}}) return {};
    return {{Action::leaky_gate, v, g, at(leaked).operands[1]}};
  }

  /// select(a < b, g, 0), where g may be a gate on the other side of the same value.
  [[nodiscard]] std::vector<Recipe> gate(int value) const {
    if (!is_gate(value)) return {};
    const auto [condition, g, zero] = at(value).operands;
    auto [a, b, unused] = at(condition).operands;
    if (const std::optional<Threshold> outer = threshold(condition)) {
      const std::optional<Threshold> inner = is_gate(g) ? threshold(at(g).operands[0]) : std::nullopt;
      if (inner && inner->value == outer->value && inner->above != outer->above) {
        return {{.action = Action::gate_between,
                 .held = outer->value,
                 .x = at(g).operands[1],
                 .low = outer->above ? outer->limit : inner->limit,
                 .high = outer->above ? inner->limit : outer->limit}};
      }
      (outer->above ? b : a) = outer->value;
    }
    return {{Action::gate, b, a, g}, {Action::pass, g, a, b}};
  }

 private:
  [[nodiscard]] const Instruction& at(int value) const { return program_->instructions[value]; }
  [[nodiscard]] bool is_constant(int value) const { return at(value).opcode == Opcode::constant; }

  [[nodiscard]] bool is_gate(int value) const {
    return at(value).opcode == Opcode::select && at(at(value).operands[0]).opcode == Opcode::less &&
           at(at(value).operands[2]) == Instruction{.constant = 0};
  }

  /// The constant of min(v, constant) or max(v, constant).
  [[nodiscard]] std::optional<float> bound(int value, Opcode opcode) const {
    if (at(value).opcode != opcode || !is_constant(at(value).operands[1])) return {};
    return at(at(value).operands[1]).constant;
  }

  /// Looks through the bounds that cannot change the answer, so that they need not be worked out.
  [[nodiscard]] std::optional<Threshold> threshold(int condition) const {
    if (at(condition).opcode != Opcode::less) return {};
    const auto [a, b, unused] = at(condition).operands;
    if (is_constant(a) == is_constant(b)) return {};
    Threshold test =
        is_constant(a) ? Threshold{b, at(a).constant, true} : Threshold{a, at(b).constant, false};
    while (true) {
      const std::optional<float> low = bound(test.value, Opcode::max);
      const std::optional<float> high = bound(test.value, Opcode::min);
      const bool is_moot =
          (low && test.passes(*low) != test.above) || (high && test.passes(*high) == test.above);
      if (!is_moot) return test;
      test.value = at(test.value).operands[0];
    }
  }

  /// The v of 0 < v, or -1.
  [[nodiscard]] int tested_for_sign(int condition) const {
    const auto [a, b, unused] = at(condition).operands;
    return at(condition).opcode == Opcode::less && at(a) == Instruction{.constant = 0} ? b : -1;
  }

  const Program* program_;
};

}  // namespace

std::vector<Recipe> idiom_recipes(const Program& program, int value) {
  const Idioms idioms(program);
  switch (program.instructions[value].opcode) {
    case Opcode::min:
      return idioms.clamp(value);
    case Opcode::add:
      return idioms.leak_gradient(value);
    case Opcode::select: {
      std::vector<Recipe> ways = idioms.leak(value);
      return ways.empty() ? idioms.gate(value) : ways;
    }
    default:
      return {};
  }
}

}  // namespace lamina::cpu
