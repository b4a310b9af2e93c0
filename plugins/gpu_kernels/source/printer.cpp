#include "source/printer.hpp"

#include <bit>

#include <lamina/error.hpp>

namespace lamina::gpu {
namespace {

/// In terms of the preludes and text/common.kernel, which hold all that differs between dialects.
const char* pattern_of(Opcode opcode) {
  // clang-format off
  switch (opcode) {
    case Opcode::negate:     return "-{0}";
    case Opcode::abs:        return "real_abs({0})";
    case Opcode::floor:      return "real_floor({0})";
    case Opcode::sqrt:       return "real_sqrt({0})";
    case Opcode::exp:        return "real_exp({0})";
    case Opcode::log:        return "real_log({0})";
    case Opcode::tanh:       return "real_tanh({0})";
    case Opcode::sigmoid:    return "real_sigmoid({0})";
    case Opcode::erf:        return "real_erf({0})";
    case Opcode::uniform:    return "unit_interval({0})";
    case Opcode::add:
    case Opcode::add_words:  return "{0} + {1}";
    case Opcode::subtract:   return "{0} - {1}";
    case Opcode::multiply:   return "{0} * {1}";
    case Opcode::divide:     return "{0} / {1}";
    case Opcode::min:        return "real_min({0}, {1})";
    case Opcode::max:        return "real_max({0}, {1})";
    case Opcode::less:       return "truth(LESS({0}, {1}))";
    case Opcode::less_equal: return "truth(LESS_EQUAL({0}, {1}))";
    case Opcode::equal:      return "truth(EQUAL({0}, {1}))";
    case Opcode::hash:       return "hash_words({0}, {1})";
    case Opcode::select:     return "real_select({0}, {1}, {2})";
    default:                 throw Error(Fault::other, "a program holds an unknown opcode");
  }
  // clang-format on
}

std::string variable(int position) { return fmt::format("v{}", position); }

std::string expression_for(const Instruction& instruction, const PrintLeaf& print_leaf) {
  if (arity(instruction.opcode) == 0) return print_leaf(instruction);
  const auto [a, b, c] = instruction.operands;
  return fmt::format(fmt::runtime(pattern_of(instruction.opcode)), variable(a), variable(b), variable(c));
}

}  // namespace

Printed print_program(Source& source, const Node& map, const PrintLeaf& print_leaf) {
  return print_program(map, [&](const Instruction& leaf) {
    if (leaf.opcode != Opcode::constant) return print_leaf(leaf);
    return fmt::format("as_real(words(to_uint({})))",
                       source.size(std::bit_cast<std::int32_t>(leaf.constant)));
  });
}

Printed print_program(const Node& map, const PrintLeaf& print_leaf) {
  const auto& program = map.as<Map>()->program;
  Printed printed;
  for (int position = 0; const Instruction& instruction : program.instructions) {
    printed.statements +=
        fmt::format("  {} {} = {};\n", gives_word(instruction, map.inputs) ? "word" : "real",
                    variable(position++), expression_for(instruction, print_leaf));
  }
  for (const int result : program.results) printed.results.push_back(variable(result));
  return printed;
}

}  // namespace lamina::gpu
