#include "layers/shapes.hpp"

#include <algorithm>

#include "graph/require.hpp"

namespace lamina {

std::size_t spatial_axes(const Value& x) {
  if (x.rank() < 3 || x.rank() > 5) {
    throw Error(Fault::usage, "it needs an input with 1 to 3 spatial axes, not " + shape_text(x.shape));
  }
  return x.shape.size() - 2;
}

Shape for_each_axis(const Shape& values, std::size_t axes, std::string_view option) {
  if (values.size() != 1 && values.size() != axes) {
    throw Error(Fault::usage, fmt::format("\"{}\" has {} values, but the input has {} spatial {}", option,
                                          values.size(), axes, axes == 1 ? "axis" : "axes"));
  }
  return values.size() == axes ? values : Shape(axes, values.front());
}

std::pair<Shape, Shape> padding_sides(const Shape& padding, std::size_t axes) {
  if (padding.size() == 2 * axes) {
    const auto middle = padding.begin() + static_cast<Index>(axes);
    return {{padding.begin(), middle}, {middle, padding.end()}};
  }
  const Shape both = for_each_axis(padding, axes, "padding");
  return {both, both};
}

Value along_channels(Graph& graph, const Value& per_channel, const Value& x) {
  require_axis(x.shape, 1);
  Shape shape(x.shape.size(), 1);
  shape[1] = per_channel.size();
  return reshape(graph, per_channel, shape);
}

std::vector<int> axes_from(int first, const Value& x) {
  std::vector<int> axes;
  for (int axis = first; axis < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

std::vector<int> axes_of(const Shape& given, const Value& x) {
  std::vector<int> axes;
  for (const Index written : given) {
    const auto axis = static_cast<int>(written < 0 ? written + x.rank() : written);
    require_axis(x.shape, axis);
    require(std::ranges::count(axes, axis) == 0, "it names axis {} twice", axis);
    axes.push_back(axis);
  }
  return axes;
}

Index channels_of(const Value& x) {
  require(x.rank() >= 2, "it needs an input with a batch and channels, not {}", shape_text(x.shape));
  return x.shape[1];
}

Stretch python_slice(Index extent, std::optional<Index> start, std::optional<Index> stop, Index step) {
  const Index lowest = step > 0 ? 0 : -1;
  const auto within = [&](std::optional<Index> position, bool otherwise_low) {
    if (!position) return otherwise_low ? lowest : lowest + extent;
    return std::clamp(*position < 0 ? *position + extent : *position, lowest, lowest + extent);
  };
  const Index first = within(start, step > 0);
  const Index end = within(stop, step < 0);
  return {first, ceil_div(std::max<Index>(step > 0 ? end - first : first - end, 0), std::abs(step))};
}

int AxisOption::of(const Value& x) const {
  const Index axis = axis_ < 0 ? axis_ + x.rank() : axis_;
  if (axis < (any_axis_ ? 0 : 1) || axis >= x.rank()) {
    throw Error(Fault::usage,
                fmt::format("axis {} is not among the axes of a sample in {}", axis_, shape_text(x.shape)));
  }
  return static_cast<int>(axis);
}

}  // namespace lamina
