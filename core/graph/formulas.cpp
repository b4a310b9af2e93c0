#include "graph/formulas.hpp"

#include <algorithm>

#include "graph/require.hpp"

namespace lamina {
namespace {

/// The position of `item`, which is appended if it is new.
template <class T>
int intern(std::vector<T>& items, const T& item) {
  const auto position = static_cast<int>(std::ranges::find(items, item) - items.begin());
  if (position == std::ssize(items)) items.push_back(item);
  return position;
}

bool takes_words(Opcode opcode) {
  return opcode == Opcode::uniform || opcode == Opcode::add_words || opcode == Opcode::hash;
}

int emit(const Expr::Term& term, LoweredFormulas& lowered, std::map<const Expr::Term*, int>& emitted) {
  if (const auto found = emitted.find(&term); found != emitted.end()) return found->second;
  Instruction instruction{.opcode = term.opcode, .argument = term.axis, .constant = term.constant};
  if (term.opcode == Opcode::input) instruction.argument = intern(lowered.inputs, term.value);
  for (std::size_t i = 0; i < term.operands.size(); ++i) {
    const int operand = emit(term.operands[i].term(), lowered, emitted);
    require(gives_word(lowered.program.instructions[operand], lowered.inputs) == takes_words(term.opcode),
            "a formula mixes real numbers with u32 words");
    instruction.operands[i] = operand;
  }
  return emitted[&term] = intern(lowered.program.instructions, instruction);
}

}  // namespace

LoweredFormulas lower(std::span<const Expr> formulas) {
  LoweredFormulas lowered;
  std::map<const Expr::Term*, int> emitted;
  for (const Expr& formula : formulas) {
    lowered.program.results.push_back(emit(formula.term(), lowered, emitted));
  }
  return lowered;
}

bool gives_word(const Instruction& instruction, std::span<const Value> inputs) {
  const Opcode opcode = instruction.opcode;
  if (opcode == Opcode::input) return inputs[instruction.argument].dtype == DType::u32;
  return opcode == Opcode::index || opcode == Opcode::add_words || opcode == Opcode::hash;
}

Expr lift(const Node& node, const Instruction& instruction, std::span<const Expr> earlier) {
  if (instruction.opcode == Opcode::input) return node.inputs[instruction.argument];
  Expr::Term term{
      .opcode = instruction.opcode, .axis = instruction.argument, .constant = instruction.constant};
  for (int i = 0; i < arity(instruction.opcode); ++i)
    term.operands.push_back(earlier[instruction.operands[i]]);
  return Expr(std::move(term));
}

std::vector<Expr> formulas_of(const Node& node, const Substitutions& substitutions) {
  const Program& program = std::get<Map>(node.op).program;
  std::vector<Expr> lifted;
  for (const Instruction& instruction : program.instructions) {
    const Expr formula = lift(node, instruction, lifted);
    const auto substitute = substitutions.find(formula.term().value.id);
    lifted.push_back(substitute == substitutions.end() ? formula : substitute->second);
  }
  std::vector<Expr> formulas;
  formulas.reserve(program.results.size());
  for (const int result : program.results) formulas.push_back(lifted[result]);
  return formulas;
}

void set_formulas(Node& node, std::span<const Expr> formulas) {
  LoweredFormulas lowered = lower(formulas);
  std::get<Map>(node.op).program = std::move(lowered.program);
  node.inputs = std::move(lowered.inputs);
}

}  // namespace lamina
