#include <algorithm>
#include <numeric>

#include <lamina/builder.hpp>

#include "graph/regions.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

Value add_copy(Graph& graph, const Value& x, CopyRegion region, Shape shape, float fill = 0) {
  return graph.add(Copy{{std::move(region)}, fill}, {x}, std::move(shape), x.dtype);
}

}  // namespace

CopyRegion whole_region(const Shape& shape) {
  CopyRegion region{.source_origin = Shape(shape.size()), .target_origin = Shape(shape.size())};
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    region.loops.push_back({.extent = shape[axis], .source_axis = axis, .target_axis = axis});
  }
  return region;
}

Node copy_node(const Value& source, const Value& target, std::string layer) {
  return {Copy{{whole_region(source.shape)}}, {source}, {target}, std::move(layer)};
}

Value reshape(Graph& graph, const Value& x, const Shape& shape) {
  require(element_count(shape) == x.size(), "{} cannot be reshaped to {}", shape_text(x.shape),
          shape_text(shape));
  return shape == x.shape ? x : graph.add(Reshape{}, {x}, shape, x.dtype);
}

Value cast(Graph& graph, const Value& x, DType dtype) {
  return dtype == x.dtype ? x : graph.add(Copy{{whole_region(x.shape)}}, {x}, x.shape, dtype);
}

Value transpose(Graph& graph, const Value& x, const std::vector<int>& order) {
  std::vector<int> axes(x.shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  require(std::ranges::is_permutation(order, axes), "a transposition must name each axis of {} once",
          shape_text(x.shape));
  Shape shape;
  for (const int axis : order) shape.push_back(x.shape[axis]);
  CopyRegion region = whole_region(shape);
  for (const int axis : axes) region.loops[axis].source_axis = order[axis];
  return add_copy(graph, x, std::move(region), std::move(shape));
}

Value slice(Graph& graph, const Value& x, int axis, Index first, Index count, Index step) {
  require_axis(x.shape, axis);
  const Index extent = x.shape[axis];
  const auto inside = [&](Index position) { return position >= 0 && position < extent; };
  require(step != 0 && inside(first) && inside(count - 1) && inside(first + (count - 1) * step),
          "{} elements from {}, {} apart, do not lie in an axis of {}", count, first, step, extent);
  Shape shape = x.shape;
  shape[axis] = count;
  CopyRegion region = whole_region(shape);
  region.source_origin[axis] = first;
  region.loops[axis].source_step = step;
  return add_copy(graph, x, std::move(region), std::move(shape));
}

Value concat(Graph& graph, const std::vector<Value>& parts, int axis) {
  require(!parts.empty(), "there is nothing to concatenate");
  Shape shape = parts[0].shape;
  require_axis(shape, axis);
  Copy copy;
  Index extent = 0;
  for (const Value& part : parts) {
    if (part.rank() == parts[0].rank()) shape[axis] = part.shape[axis];
    require(part.shape == shape, "{} and {} cannot be joined along axis {}", shape_text(parts[0].shape),
            shape_text(part.shape), axis);
    CopyRegion region = whole_region(part.shape);
    region.input = static_cast<int>(copy.regions.size());
    region.target_origin[axis] = extent;
    copy.regions.push_back(std::move(region));
    extent += part.shape[axis];
  }
  shape[axis] = extent;
  return graph.add(std::move(copy), parts, std::move(shape), parts[0].dtype);
}

Value pad(Graph& graph, const Value& x, const Shape& before, const Shape& after, float fill) {
  require(before.size() == x.shape.size() && after.size() == x.shape.size(),
          "padding needs an entry for each axis of {}", shape_text(x.shape));
  Shape shape = x.shape;
  for (Index axis = 0; axis < x.rank(); ++axis) {
    require(before[axis] >= 0 && after[axis] >= 0, "padding cannot be negative");
    shape[axis] += before[axis] + after[axis];
  }
  CopyRegion region = whole_region(x.shape);
  region.target_origin = before;
  return add_copy(graph, x, std::move(region), std::move(shape), fill);
}

Value pixel_shuffle(Graph& graph, const Value& x, Index factor) {
  require(x.rank() >= 3, "pixel shuffle needs spatial axes, but the input is {}", shape_text(x.shape));
  require(factor >= 1, "the factor of a pixel shuffle must be positive");
  Shape shape = x.shape;
  CopyRegion region = whole_region(x.shape);
  CopyLoop channels = region.loops[1];
  for (auto axis = static_cast<int>(x.rank()) - 1; axis >= 2; --axis) {
    require(channels.extent % factor == 0, "{} channels are no multiple of {} to the power {}", x.shape[1],
            factor, x.rank() - 2);
    region.loops[axis].target_step = factor;
    region.loops.push_back(
        {.extent = factor, .source_axis = 1, .source_step = channels.source_step, .target_axis = axis});
    channels.extent /= factor;
    channels.source_step *= factor;
    shape[axis] *= factor;
  }
  region.loops[1] = channels;
  shape[1] = channels.extent;
  return add_copy(graph, x, std::move(region), std::move(shape));
}

Value channel_shuffle(Graph& graph, const Value& x, Index groups) {
  require_axis(x.shape, 1);
  require(groups >= 1 && x.shape[1] % groups == 0, "{} groups do not divide {} channels", groups, x.shape[1]);
  const Index group_size = x.shape[1] / groups;
  CopyRegion region = whole_region(x.shape);
  region.loops[1] = {.extent = group_size, .source_axis = 1, .target_axis = 1, .target_step = groups};
  region.loops.push_back({.extent = groups, .source_axis = 1, .source_step = group_size, .target_axis = 1});
  return add_copy(graph, x, std::move(region), x.shape);
}

}  // namespace lamina
