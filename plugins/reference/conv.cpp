#include <algorithm>
#include <array>

#include "links.hpp"
#include "ops.hpp"
#include "positions.hpp"

namespace lamina::reference {
namespace {

/// A few planes of one group are worked on side by side, so that each link is looked up once for them all.
constexpr Index lanes = 8;
using Lanes = std::array<double, lanes>;

void add_product(Lanes& sums, const Lanes& factors, double factor) {
  for (Index lane = 0; lane < lanes; ++lane) sums[lane] += factors[lane] * factor;
}

/// Neighbouring channels, or filters, with one in each lane.
struct Bundle {
  Index first = 0;
  Index count = 0;

  /// `element(member)` for each member, and zeros in the lanes that are left.
  template <class Element>
  [[nodiscard]] Lanes collect(Element element) const {
    Lanes all{};
    for (Index lane = 0; lane < count; ++lane) all[lane] = element(first + lane);
    return all;
  }

  /// Rounds each member's sums into its part of a tensor, in which the members' parts follow each other.
  void store(const std::vector<Lanes>& sums, float* target) const {
    for (Index lane = 0; lane < count; ++lane) {
      for (const Lanes& sum : sums) *target++ = static_cast<float>(sum[lane]);
    }
  }
};

std::vector<Bundle> bundles_of(Index members, Index group_members) {
  std::vector<Bundle> bundles;
  for (Index first = 0; first < members; first += bundles.back().count)
    bundles.push_back({first, std::min(lanes, group_members - first % group_members)});
  return bundles;
}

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
  const float* w = arguments.inputs[1].data<float>();
  for (Index n = 0; n < wiring.batch; ++n) {
    for (const Bundle& filters : bundles_of(wiring.filters, wiring.group_filters)) {
      std::vector<Lanes> y(wiring.planes.y_size);
      const Index first = wiring.first_channel_of(filters.first);
      for (Index c = first; c < first + wiring.group_channels; ++c) {
        const float* x = arguments.inputs[0].data<float>() + wiring.x_offset(n, c);
        for (Index tap = 0; tap < std::ssize(wiring.taps); ++tap) {
          const Lanes weights = filters.collect([&](Index k) { return w[wiring.w_offset(k, c) + tap]; });
          for (const Link& link : wiring.taps[tap]) add_product(y[link.output], weights, x[link.input]);
        }
      }
      filters.store(y, arguments.outputs[0].data<float>() + wiring.y_offset(n, filters.first));
    }
  }
}

void conv_input_grad(const Node& node, const Arguments& arguments) {
  const Wiring wiring(node.as<ConvInputGrad>()->conv, node.outputs[0].shape, node.inputs[0].shape);
  const float* w = arguments.inputs[1].data<float>();
  for (Index n = 0; n < wiring.batch; ++n) {
    for (const Bundle& channels : bundles_of(wiring.channels, wiring.group_channels)) {
      std::vector<Lanes> dx(wiring.planes.x_size);
      const Index first = wiring.first_filter_of(channels.first);
      for (Index k = first; k < first + wiring.group_filters; ++k) {
        const float* dy = arguments.inputs[0].data<float>() + wiring.y_offset(n, k);
        for (Index tap = 0; tap < std::ssize(wiring.taps); ++tap) {
          const Lanes weights = channels.collect([&](Index c) { return w[wiring.w_offset(k, c) + tap]; });
          for (const Link& link : wiring.taps[tap]) add_product(dx[link.input], weights, dy[link.output]);
        }
      }
      channels.store(dx, arguments.outputs[0].data<float>() + wiring.x_offset(n, channels.first));
    }
  }
}

void conv_weight_grad(const Node& node, const Arguments& arguments) {
  const Wiring wiring(node.as<ConvWeightGrad>()->conv, node.inputs[0].shape, node.inputs[1].shape);
  const float* dy_planes = arguments.inputs[1].data<float>();
  for (const Bundle& filters : bundles_of(wiring.filters, wiring.group_filters)) {
    std::vector<Lanes> dw(wiring.group_channels * wiring.taps.size());
    const Index first = wiring.first_channel_of(filters.first);
    for (Index n = 0; n < wiring.batch; ++n) {
      std::vector<Lanes> dy(wiring.planes.y_size);
      for (Index o = 0; o < std::ssize(dy); ++o)
        dy[o] = filters.collect([&](Index k) { return dy_planes[wiring.y_offset(n, k) + o]; });
      auto weight = dw.begin();
      for (Index c = first; c < first + wiring.group_channels; ++c) {
        const float* x = arguments.inputs[0].data<float>() + wiring.x_offset(n, c);
        for (const Links& tap : wiring.taps) {
          Lanes sums = *weight;
          for (const Link& link : tap) add_product(sums, dy[link.output], x[link.input]);
          *weight++ = sums;
        }
      }
    }
    filters.store(dw, arguments.outputs[0].data<float>() + wiring.w_offset(filters.first, first));
  }
}

}  // namespace lamina::reference
