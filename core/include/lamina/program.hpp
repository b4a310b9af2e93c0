#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace lamina {

/// Instructions of scalar programs, on operands a, b and c. A result is a real number, or a 32-bit
/// word where that is said. A comparison gives 1 or 0.
enum class Opcode : std::uint8_t {
  input,       ///< The element of input `argument`: a word from a u32 tensor, otherwise a real.
  constant,    ///< `constant`.
  coordinate,  ///< The element's position along axis `argument` of the domain.
  index,       ///< Word: the element's row-major index in the domain, whatever the layout.
  negate,
  abs,
  floor,
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  erf,
  uniform,  ///< The top 24 bits of word a, as a real in [0, 1).
  add,
  subtract,
  multiply,
  divide,
  min,  ///< b < a ? b : a, so that a NaN in a survives.
  max,  ///< a < b ? b : a.
  less,
  less_equal,
  equal,
  add_words,  ///< Word: a + b, modulo 2^32.
  hash,       ///< Word: `hash_words(a, b)`.
  select,     ///< a != 0 ? b : c.
};

/// How many operands an instruction reads.
[[nodiscard]] constexpr int arity(Opcode opcode) {
  if (opcode <= Opcode::index) return 0;
  if (opcode <= Opcode::uniform) return 1;
  return opcode == Opcode::select ? 3 : 2;
}

/// Scrambles a word, one to one.
[[nodiscard]] constexpr std::uint32_t mix_word(std::uint32_t word) {
  word = (word ^ (word >> 16U)) * 0x7feb352dU;
  word = (word ^ (word >> 15U)) * 0x846ca68bU;
  return word ^ (word >> 16U);
}

/// Counter-based random bits. The key enters twice, so that two keys' streams are not shifts of
/// each other.
[[nodiscard]] constexpr std::uint32_t hash_words(std::uint32_t counter, std::uint32_t key) {
  return mix_word(mix_word(counter + mix_word(key + 0x9e3779b9U)) ^ key);
}

struct Instruction {
  Opcode opcode = Opcode::constant;
  std::array<int, 3> operands = {-1, -1, -1};  ///< Positions of earlier instructions.
  int argument = 0;
  float constant = 0;

  bool operator==(const Instruction&) const = default;
};

/// A straight-line program that runs once for each element.
struct Program {
  std::vector<Instruction> instructions;
  std::vector<int> results;  ///< The instruction that gives each output.

  bool operator==(const Program&) const = default;
};

}  // namespace lamina
