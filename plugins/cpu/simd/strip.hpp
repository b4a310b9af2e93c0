#pragma once

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// Steps of a strip program. Each works on a running value, v, and takes other operands, x and y, from
/// memory.
enum class Action : std::uint8_t {
  negate,
  abs,
  floor,
  sqrt,
  exp,
  log,
  tanh,
  sigmoid,
  erf,
  uniform,
  add,       ///< v + x
  subtract,  ///< v - x; each `reverse` action exchanges the two.
  reverse_subtract,
  multiply,
  divide,
  reverse_divide,
  min,
  reverse_min,
  max,
  reverse_max,
  less,
  reverse_less,
  less_equal,
  reverse_less_equal,
  equal,
  add_words,
  hash,
  multiply_add,      ///< v * x + y
  multiply_take,     ///< y - v * x
  add_product,       ///< v + x * y
  subtract_product,  ///< v - x * y
  select,            ///< v != 0 ? x : y
  gate,              ///< x < v ? y : 0
  load,              ///< v = x
  store,             ///< x = v. This and the sums leave v as it is.
  sum,               ///< x += v, over the rows.
  sum_squares,       ///< x += v * v
  sum_products,      ///< x += v * y
};

[[nodiscard]] constexpr bool is_sum(Action action) { return action >= Action::sum; }

[[nodiscard]] constexpr int operand_count(Action action) {
  if (action < Action::add) return 0;
  return (action >= Action::multiply_add && action <= Action::gate) || action == Action::sum_products ? 2 : 1;
}

/// A step, apart from where its operands lie. An operand is `rowwise` if every row of a strip shares one
/// row of it, as with constants, values for each channel, and sums.
struct Link {
  Action action = Action::load;
  bool x_rowwise = false;
  bool y_rowwise = false;

  bool operator==(const Link&) const = default;
};

/// Operands are slots: positions in a strip's list of addresses.
struct StripStep {
  Link link;
  int x = 0;
  int y = 0;
};

/// Chains run fastest on strips whose width is a multiple of this many vectors.
inline constexpr Index wide_strip_vectors = 4;

/// Rows of `width` floats, a multiple of `line_floats`, with no gap between them.
struct Strip {
  float* const* slots = nullptr;
  Index rows = 0;
  Index width = 0;
};

/// One compiled loop over a strip: a load, and the steps after it, with v in registers throughout.
struct Chain {
  using Function = void (*)(const StripStep* steps, const Strip& strip);

  std::span<const Link> links;
  Function run = nullptr;
};

/// Among them is one for each step alone.
[[nodiscard]] std::span<const Chain> chains_for(InstructionSet set);

}  // namespace lamina::cpu
