#pragma once

#include <lamina/expr.hpp>
#include <lamina/graph.hpp>

// Each function appends ops to a graph and works out their shapes. Operands that do not fit throw a
// usage error that says why.

namespace lamina {

/// A formula, and what becomes of it in the node that `evaluate` makes.
struct Result {
  Expr formula;
  Reducer reducer = Reducer::none;
  DType dtype = DType::f32;  ///< u32 for a word. Arg-maxima are always i32.
};

/// One pass that gives several results. Reduced ones keep `axes`, with extent 1. The domain is the
/// broadcast of the tensors in the formulas, and of `domain`.
std::vector<Value> evaluate(Graph& graph, const std::vector<Result>& results, std::vector<int> axes = {},
                            const Shape& domain = {});
Value map(Graph& graph, const Expr& formula, const Shape& domain = {});
Value reduce(Graph& graph, Reducer reducer, const Expr& formula, std::vector<int> axes);
/// The sum over every axis, as a scalar.
Value sum_all(Graph& graph, const Expr& formula);

/// A window of this size on every axis, with the same padding on every side.
[[nodiscard]] Window square_window(Index axes, Index kernel, Index stride = 1, Index padding = 0);

Value conv(Graph& graph, const Value& x, const Value& weight, const Conv& conv);
Value conv_input_grad(Graph& graph, const Value& dy, const Value& weight, const Conv& conv,
                      const Shape& x_shape);
Value conv_weight_grad(Graph& graph, const Value& x, const Value& dy, const Conv& conv);
Value matmul(Graph& graph, const Value& a, const Value& b, Matmul transposes = {});

/// With `ceil_mode`, a last partial window counts if it starts inside the input.
Value pool(Graph& graph, const Value& x, const Pool& pool, bool ceil_mode = false);
Value adaptive_pool(Graph& graph, const Value& x, PoolKind kind, const Shape& extents);
Value resample(Graph& graph, const Value& x, const Resample& resample, const Shape& extents);
Value gather(Graph& graph, const Value& x, const Value& indices, int axis);

Value reshape(Graph& graph, const Value& x, const Shape& shape);
Value cast(Graph& graph, const Value& x, DType dtype);
/// Axis i of the result is axis `order[i]` of x.
Value transpose(Graph& graph, const Value& x, const std::vector<int>& order);
/// `count` elements along one axis, from `first`, `step` apart. The step may be negative.
Value slice(Graph& graph, const Value& x, int axis, Index first, Index count, Index step = 1);
Value concat(Graph& graph, const std::vector<Value>& parts, int axis);
/// `before` and `after` have an entry for every axis.
Value pad(Graph& graph, const Value& x, const Shape& before, const Shape& after, float fill = 0);
/// [N, C * factor^d, ...] -> [N, C, ... * factor], for d spatial axes.
Value pixel_shuffle(Graph& graph, const Value& x, Index factor);
Value channel_shuffle(Graph& graph, const Value& x, Index groups);

/// A collective under way. Nodes added before the wait overlap with it.
struct PendingCollective {
  Value ticket;
  Shape shape;
  DType dtype = DType::f32;
};

[[nodiscard]] PendingCollective start_collective(Graph& graph, const Value& x, const CollectiveStart& start,
                                                 int ranks);
Value wait_collective(Graph& graph, const PendingCollective& pending);

}  // namespace lamina
