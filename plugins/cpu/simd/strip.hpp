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
  pass,              ///< x < y ? v : 0
  gate_between,      ///< low < v && v < high ? x : 0
  leak,              ///< 0 < v ? v : v * x
  leaky_gate,        ///< 0 < v ? x : x * y
  clamp,             ///< min(max(v, low), high)
  load,              ///< v = x
  load_bf16,
  store,  ///< x = v. This and all after it leave v as it is.
  store_bf16,
  stream,        ///< A store that goes round the caches. Other threads see it after `hwy::FlushStream`.
  sum,           ///< x += v
  sum_squares,   ///< x += v * v
  sum_products,  ///< x += v * y
  peak,          ///< x = max(x, v), where a NaN wins.
};

/// A program takes a block of at most this many elements through all its steps, and then the next block.
inline constexpr Index block_floats = 256;
/// The row of a `repeated` operand is this many vectors.
inline constexpr Index repeated_vectors = 4;

/// How an operand's address follows the block.
enum class Motion : std::uint8_t {
  streamed,  ///< It has an element for each of the strip's.
  cyclic,    ///< A row of the strip's period, which goes on for a block more.
  repeated,  ///< A row so short that it is loaded once for a whole block. Constants are such rows.
  still,     ///< A temporary of one block.
};

struct StripOperand {
  int slot = 0;  ///< A position in a strip's list of addresses.
  Motion motion = Motion::still;
};

struct StripStep {
  Action action = Action::load;
  StripOperand x;
  StripOperand y;
  float low = 0;
  float high = 0;
};

/// Any number of consecutive elements. No memory past them is touched.
struct Strip {
  std::span<const StripStep> steps;
  std::byte* const* slots = nullptr;
  Index length = 0;
  Index period = block_floats;
  Index phase = 0;  ///< Where the first element lies in the period.
};

using RunStrip = void (*)(const Strip&);

[[nodiscard]] RunStrip strips_for(InstructionSet set);

}  // namespace lamina::cpu
