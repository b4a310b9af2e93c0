#include <algorithm>

#include <lamina/builder.hpp>

#include "graph/geometry.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

Shape with_extents(const Value& x, const Shape& extents) {
  require(!extents.empty() && extents.size() <= 3 && x.rank() == std::ssize(extents) + 2,
          "a size of {} does not fit an input of {}", shape_text(extents), shape_text(x.shape));
  Shape shape = x.shape;
  std::ranges::copy(extents, shape.begin() + 2);
  return shape;
}

Value add_pool(Graph& graph, const Value& x, const Pool& pool, const Shape& shape) {
  require_f32(x, "pooling");
  Value y = graph.add(pool, {x}, shape);
  // The gradient needs the winners. Where nothing reads them, the compiler drops the output.
  if (pool.kind == PoolKind::max) graph.nodes.back().outputs.push_back(graph.new_value(shape, DType::i32));
  return y;
}

void require_windows_meet_input(const Window& window, const Shape& x, const Shape& y) {
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    for (Index place = 0; place < y[axis + 2]; ++place) {
      const Index start = place * window.stride[axis] - window.pad_before[axis];
      const Index tap = start < 0 ? ceil_div(-start, window.dilation[axis]) : 0;
      require(tap < window.kernel[axis] && start + tap * window.dilation[axis] < x[axis + 2],
              "the padding is so wide that a pooling window holds nothing else");
    }
  }
}

}  // namespace

Value pool(Graph& graph, const Value& x, const Pool& pool, bool ceil_mode) {
  const Shape shape = windowed_shape(x.shape, pool.window, ceil_mode);
  require_windows_meet_input(pool.window, x.shape, shape);
  return add_pool(graph, x, pool, shape);
}

Value adaptive_pool(Graph& graph, const Value& x, PoolKind kind, const Shape& extents) {
  return add_pool(graph, x, {.kind = kind, .adaptive = true}, with_extents(x, extents));
}

Value resample(Graph& graph, const Value& x, const Resample& resample, const Shape& extents) {
  require_f32(x, "resampling");
  require(resample.scale.size() == extents.size() && resample.offset.size() == extents.size(),
          "resampling needs a scale and an offset for each spatial axis");
  return graph.add(resample, {x}, with_extents(x, extents));
}

Value gather(Graph& graph, const Value& x, const Value& indices, int axis) {
  require_axis(x.shape, axis);
  require(indices.dtype == DType::i32, "indices must be i32, not {}", dtype_name(indices.dtype));
  Shape shape = x.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return graph.add(Gather{axis}, {x, indices}, std::move(shape), x.dtype);
}

}  // namespace lamina
