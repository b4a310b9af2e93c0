#include "links.hpp"
#include "ops.hpp"
#include "positions.hpp"

namespace lamina::reference {
namespace {

/// Which planes of x and y meet through which weights, and which of their elements at each tap.
struct Wiring {
  Wiring(const Conv& conv, const Shape& x_shape, const Shape& y_shape)
      : planes(x_shape, y_shape),
        batch(x_shape[0]),
        channels(x_shape[1]),
        filters(y_shape[1]),
        group_channels(channels / conv.groups),
        group_filters(filters / conv.groups) {
    const Window& window = conv.window;
    for_each_position(window.kernel, [&](const Shape& tap) {
      taps.push_back(planes.join([&](std::size_t axis) {
        Links links;
        for (Index o = 0; o < planes.y_extents[axis]; ++o) {
          const Index i =
              o * window.stride[axis] + tap[axis] * window.dilation[axis] - window.pad_before[axis];
          if (i >= 0 && i < planes.x_extents[axis]) links.push_back({.output = o, .input = i});
        }
        return links;
      }));
    });
  }

  [[nodiscard]] Index first_channel_of(Index filter) const { return filter / group_filters * group_channels; }
  [[nodiscard]] Index first_filter_of(Index channel) const {
    return channel / group_channels * group_filters;
  }

  [[nodiscard]] Index x_offset(Index n, Index c) const { return (n * channels + c) * planes.x_size; }
  [[nodiscard]] Index y_offset(Index n, Index k) const { return (n * filters + k) * planes.y_size; }
  [[nodiscard]] Index w_offset(Index k, Index c) const {
    return (k * group_channels + c % group_channels) * std::ssize(taps);
  }

  Planes planes;
  Index batch;
  Index channels;
  Index filters;
  Index group_channels;
  Index group_filters;
  std::vector<Links> taps;
};

}  // namespace

void conv(const Node& node, const Arguments& arguments) {
  const Wiring wiring(*node.as<Conv>(), node.inputs[0].shape, node.outputs[0].shape);
  for (Index n = 0; n < wiring.batch; ++n) {
    for (Index k = 0; k < wiring.filters; ++k) {
      std::vector<double> y(wiring.planes.y_size);
      const Index first = wiring.first_channel_of(k);
      for (Index c = first; c < first + wiring.group_channels; ++c) {
        const float* x = arguments.inputs[0].data<float>() + wiring.x_offset(n, c);
        const float* w = arguments.inputs[1].data<float>() + wiring.w_offset(k, c);
        for (const Links& tap : wiring.taps) {
          const double weight = *w++;
          for (const Link& link : tap) y[link.output] += weight * x[link.input];
        }
      }
      store(y, arguments.outputs[0].data<float>() + wiring.y_offset(n, k));
    }
  }
}

void conv_input_grad(const Node& node, const Arguments& arguments) {
  const Wiring wiring(node.as<ConvInputGrad>()->conv, node.outputs[0].shape, node.inputs[0].shape);
  for (Index n = 0; n < wiring.batch; ++n) {
    for (Index c = 0; c < wiring.channels; ++c) {
      std::vector<double> dx(wiring.planes.x_size);
      const Index first = wiring.first_filter_of(c);
      for (Index k = first; k < first + wiring.group_filters; ++k) {
        const float* dy = arguments.inputs[0].data<float>() + wiring.y_offset(n, k);
        const float* w = arguments.inputs[1].data<float>() + wiring.w_offset(k, c);
        for (const Links& tap : wiring.taps) {
          const double weight = *w++;
          for (const Link& link : tap) dx[link.input] += weight * dy[link.output];
        }
      }
      store(dx, arguments.outputs[0].data<float>() + wiring.x_offset(n, c));
    }
  }
}

void conv_weight_grad(const Node& node, const Arguments& arguments) {
  const Wiring wiring(node.as<ConvWeightGrad>()->conv, node.inputs[0].shape, node.inputs[1].shape);
  std::vector<double> dw(node.outputs[0].size());
  for (Index n = 0; n < wiring.batch; ++n) {
    for (Index k = 0; k < wiring.filters; ++k) {
      const float* dy = arguments.inputs[1].data<float>() + wiring.y_offset(n, k);
      const Index first = wiring.first_channel_of(k);
      for (Index c = first; c < first + wiring.group_channels; ++c) {
        const float* x = arguments.inputs[0].data<float>() + wiring.x_offset(n, c);
        Index weight = wiring.w_offset(k, c);
        for (const Links& tap : wiring.taps) {
          double sum = 0;
          for (const Link& link : tap) sum += double{x[link.input]} * dy[link.output];
          dw[weight++] += sum;
        }
      }
    }
  }
  store(dw, arguments.outputs[0].data<float>());
}

}  // namespace lamina::reference
