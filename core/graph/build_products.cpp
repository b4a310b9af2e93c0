#include <lamina/builder.hpp>

#include "graph/geometry.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

Shape weight_shape(const Shape& x, Index filters, const Conv& conv) {
  require(conv.groups >= 1 && x[1] % conv.groups == 0 && filters % conv.groups == 0,
          "{} groups do not divide both {} input channels and {} output channels", conv.groups, x[1],
          filters);
  Shape shape = {filters, x[1] / conv.groups};
  shape.insert(shape.end(), conv.window.kernel.begin(), conv.window.kernel.end());
  return shape;
}

Shape result_shape(const Shape& x, const Shape& weight, const Conv& conv) {
  Shape y = windowed_shape(x, conv.window);
  require(!weight.empty() && weight == weight_shape(x, weight[0], conv),
          "weights of shape {} do not fit an input of {} and a kernel of {}", shape_text(weight),
          shape_text(x), shape_text(conv.window.kernel));
  y[1] = weight[0];
  return y;
}

void require_gradient_shape(const Value& dy, const Shape& y) {
  require(dy.shape == y, "the convolution gives {}, but its gradient is {}", shape_text(y),
          shape_text(dy.shape));
}

Value add_product(Graph& graph, Op op, const Value& a, const Value& b, Shape shape) {
  for (const Value& operand : {a, b}) require_f32(operand, "a product");
  return graph.add(std::move(op), {a, b}, std::move(shape));
}

}  // namespace

Window square_window(Index axes, Index kernel, Index stride, Index padding) {
  return {Shape(axes, kernel), Shape(axes, stride), Shape(axes, 1), Shape(axes, padding),
          Shape(axes, padding)};
}

Value conv(Graph& graph, const Value& x, const Value& weight, const Conv& conv) {
  return add_product(graph, conv, x, weight, result_shape(x.shape, weight.shape, conv));
}

Value conv_input_grad(Graph& graph, const Value& dy, const Value& weight, const Conv& conv,
                      const Shape& x_shape) {
  require_gradient_shape(dy, result_shape(x_shape, weight.shape, conv));
  return add_product(graph, ConvInputGrad{conv}, dy, weight, x_shape);
}

Value conv_weight_grad(Graph& graph, const Value& x, const Value& dy, const Conv& conv) {
  Shape y = windowed_shape(x.shape, conv.window);
  if (dy.rank() == x.rank()) y[1] = dy.shape[1];
  require_gradient_shape(dy, y);
  return add_product(graph, ConvWeightGrad{conv}, x, dy, weight_shape(x.shape, y[1], conv));
}

Value matmul(Graph& graph, const Value& a, const Value& b, Matmul transposes) {
  const auto require_fit = [&](bool fits) {
    require(fits, "matrices of shapes {} and {} cannot be multiplied", shape_text(a.shape),
            shape_text(b.shape));
  };
  require_fit(a.rank() == b.rank() && a.rank() >= 2);
  const auto matrix = [](const Value& value, bool transposed) {
    const auto last = value.shape.rbegin();
    return transposed ? std::pair(last[0], last[1]) : std::pair(last[1], last[0]);
  };
  const auto [rows, a_depth] = matrix(a, transposes.transpose_a);
  const auto [b_depth, columns] = matrix(b, transposes.transpose_b);
  require_fit(a_depth == b_depth);
  Shape shape = broadcast_shapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  shape.push_back(rows);
  shape.push_back(columns);
  return add_product(graph, transposes, a, b, std::move(shape));
}

}  // namespace lamina
