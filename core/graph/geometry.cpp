#include "graph/geometry.hpp"

#include "graph/require.hpp"

namespace lamina {
namespace {

/// Keeps products of a window's numbers far from overflow.
constexpr Index largest_window_number = Index{1} << 24;

void require_numbers(const Shape& numbers, std::string_view name, Index axes, Index least) {
  require(std::ssize(numbers) == axes, "the {} {} does not fit {} spatial axes", name, shape_text(numbers),
          axes);
  for (const Index number : numbers) {
    require(number >= least && number <= largest_window_number, "the {} {} must lie between {} and {}", name,
            shape_text(numbers), least, largest_window_number);
  }
}

}  // namespace

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  if (first.size() < second.size()) return broadcast_shapes(second, first);
  Shape shape = first;
  const std::size_t skipped = first.size() - second.size();
  for (std::size_t axis = 0; axis < second.size(); ++axis) {
    Index& extent = shape[skipped + axis];
    if (extent == 1) extent = second[axis];
    require(extent == second[axis] || second[axis] == 1, "the shapes {} and {} do not broadcast together",
            shape_text(first), shape_text(second));
  }
  return shape;
}

std::vector<int> broadcast_axes(const Shape& shape, const Shape& domain) {
  const Index skipped = std::ssize(domain) - std::ssize(shape);
  std::vector<int> axes;
  for (int axis = 0; axis < std::ssize(domain); ++axis) {
    if (domain[axis] != (axis < skipped ? 1 : shape[axis - skipped])) axes.push_back(axis);
  }
  return axes;
}

Shape windowed_shape(Shape shape, const Window& window, bool ceil_mode) {
  const Index axes = std::ssize(shape) - 2;
  require(axes >= 1 && axes <= 3, "the input must have a batch, channels and 1 to 3 spatial axes, but is {}",
          shape_text(shape));
  require_numbers(window.kernel, "kernel", axes, 1);
  require_numbers(window.stride, "stride", axes, 1);
  require_numbers(window.dilation, "dilation", axes, 1);
  require_numbers(window.pad_before, "padding", axes, 0);
  require_numbers(window.pad_after, "padding", axes, 0);
  for (Index axis = 0; axis < axes; ++axis) {
    const Index stride = window.stride[axis];
    const Index end = window.pad_before[axis] + shape[axis + 2];
    const Index padded = end + window.pad_after[axis];
    const Index span = (window.kernel[axis] - 1) * window.dilation[axis] + 1;
    const Index travel = padded - span + (ceil_mode ? stride - 1 : 0);
    require(travel >= 0, "the window spans {} elements, but the padded input has only {}", span, padded);
    const Index last = travel / stride;
    shape[axis + 2] = ceil_mode && last * stride >= end ? last : last + 1;
  }
  return shape;
}

}  // namespace lamina
