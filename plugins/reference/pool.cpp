#include "links.hpp"
#include "maximum.hpp"
#include "ops.hpp"

namespace lamina::reference {
namespace {

Links adaptive_links(Index inputs, Index outputs) {
  Links links;
  for (Index o = 0; o < outputs; ++o) {
    const Index first = o * inputs / outputs;
    const Index end = ceil_div((o + 1) * inputs, outputs);
    for (Index i = first; i < end; ++i) links.push_back({o, i, 1 / static_cast<double>(end - first)});
  }
  return links;
}

Links window_links(const Pool& pool, std::size_t axis, Index inputs, Index outputs) {
  const Window& window = pool.window;
  Links links;
  for (Index o = 0; o < outputs; ++o) {
    Shape inside;
    Index with_padding = 0;
    for (Index tap = 0; tap < window.kernel[axis]; ++tap) {
      const Index i = o * window.stride[axis] + tap * window.dilation[axis] - window.pad_before[axis];
      if (i >= 0 && i < inputs) inside.push_back(i);
      if (i < inputs + window.pad_after[axis]) ++with_padding;
    }
    const Index divisor = pool.count_padding ? with_padding : std::ssize(inside);
    for (const Index i : inside) links.push_back({o, i, 1 / static_cast<double>(divisor)});
  }
  return links;
}

/// The weights are those of an average.
Links pool_links(const Pool& pool, const Planes& planes) {
  return planes.join([&](std::size_t axis) {
    const Index inputs = planes.x_extents[axis];
    const Index outputs = planes.y_extents[axis];
    return pool.adaptive ? adaptive_links(inputs, outputs) : window_links(pool, axis, inputs, outputs);
  });
}

void max_pool(const Planes& planes, const Links& links, const float* x, float* y, std::int32_t* winners) {
  for (Index plane = 0; plane < planes.count; ++plane) {
    std::vector<Maximum> maxima(planes.y_size);
    for (const Link& link : links)
      maxima[link.output].offer(x[plane * planes.x_size + link.input], link.input);
    for (const Maximum& maximum : maxima) {
      *y++ = static_cast<float>(maximum.value);
      if (winners != nullptr) *winners++ = static_cast<std::int32_t>(maximum.index);
    }
  }
}

void max_pool_grad(const Planes& planes, const float* dy, const std::int32_t* winners, float* dx) {
  for (Index plane = 0; plane < planes.count; ++plane) {
    std::vector<double> sums(planes.x_size);
    for (Index o = 0; o < planes.y_size; ++o) sums[*winners++] += *dy++;
    store(sums, dx + plane * planes.x_size);
  }
}

}  // namespace

void pool(const Node& node, const Arguments& arguments) {
  const Pool& op = *node.as<Pool>();
  const Planes planes(node.inputs[0].shape, node.outputs[0].shape);
  const auto* x = arguments.inputs[0].data<float>();
  auto* y = arguments.outputs[0].data<float>();
  if (op.kind == PoolKind::max) {
    auto* winners = node.outputs.size() > 1 ? arguments.outputs[1].data<std::int32_t>() : nullptr;
    max_pool(planes, pool_links(op, planes), x, y, winners);
  } else {
    mix(planes, pool_links(op, planes), x, y);
  }
}

void pool_grad(const Node& node, const Arguments& arguments) {
  const Pool& op = node.as<PoolGrad>()->pool;
  const Planes planes(node.outputs[0].shape, node.inputs[0].shape);
  const auto* dy = arguments.inputs[0].data<float>();
  auto* dx = arguments.outputs[0].data<float>();
  if (op.kind == PoolKind::max) {
    max_pool_grad(planes, dy, arguments.inputs[1].data<std::int32_t>(), dx);
  } else {
    spread(planes, pool_links(op, planes), dy, dx);
  }
}

}  // namespace lamina::reference
