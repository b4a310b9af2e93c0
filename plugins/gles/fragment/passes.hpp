#pragma once

#include "fragment/script.hpp"

// Every op is drawn in one way: each texel of its result sums some terms, and may then go through a formula.

namespace lamina::gles {

/// Which texel of its plane a term reads.
enum class Reach : std::uint8_t {
  offset,  ///< The one at the result's position times the stride, plus the tap.
  padded,  ///< The same, with zeros outside the cell.
  listed,  ///< The table's rows `tap.x` and `tap.y` give a position and a weight, for each column and row.
  picked   ///< The table gives each lane a texel and a lane of the sheet, or else 0 or 1 times the fill.
};

/// What a term does with it.
enum class Mix : std::uint8_t {
  matrix,  ///< Adds its product with 16 weights, a column for each of its lanes.
  scale,   ///< Adds its product with a weight for each lane.
  largest  ///< Keeps the larger, in the lanes whose weight is not zero.
};

struct Term {
  Plane plane;
  Point tap;
  std::vector<Number> weights;
  Sheet* table = nullptr;
};

struct Sum {
  Reach reach = Reach::offset;
  Mix mix = Mix::scale;
  Point source_cell;
  Point stride{1, 1};
  bool folds_lanes = false;  ///< The four lanes are then summed or maximised too.
  float fill = 0;
  std::function<std::vector<Term>(Index plane)> terms;  ///< Null for a formula alone.
};

/// One of a formula's inputs. With neither a tensor nor an input, it is the sum.
struct Operand {
  const Tensor* tensor = nullptr;
  int input = -1;  ///< A node's input that varies along the channels at most, and becomes a uniform.
  bool per_channel = false;  ///< Whether it does vary.
};

struct Formula {
  const Node* map = nullptr;  ///< Null leaves the sum as it is.
  std::size_t result = 0;
  std::vector<Operand> operands;
};

/// A weight for each lane: `weight` for the first `count`, and then zeros.
[[nodiscard]] std::vector<Number> lane_weights(float weight, Index count = lanes);

/// The most inputs that a formula may have.
[[nodiscard]] Index most_operands(const DrawLimits& limits);

/// Draws every plane of the result, each in as many passes as the limits call for.
void draw_tensor(Script& script, const Sum& sum, const Formula& formula, const Tensor& result);

}  // namespace lamina::gles
