#include "fragment/sums.hpp"

#include <algorithm>

#include <lamina/taps.hpp>

namespace lamina::gles {
namespace {

/// A window's numbers for columns and rows. One axis alone is that of the columns.
Point point_of(const Shape& numbers, Index missing) {
  return {numbers.back(), numbers.size() > 1 ? numbers[0] : missing};
}

bool is_padded(const Window& window) {
  return point_of(window.pad_before, 0) != Point{} || point_of(window.pad_after, 0) != Point{};
}

std::vector<Point> taps_in(Point kernel, Point dilation = {1, 1}, Point pad = {}) {
  std::vector<Point> taps;
  for (Index y = 0; y < kernel.y; ++y) {
    for (Index x = 0; x < kernel.x; ++x) taps.push_back({x * dilation.x - pad.x, y * dilation.y - pad.y});
  }
  return taps;
}

std::vector<Point> taps_in(const Window& window) {
  return taps_in(point_of(window.kernel, 1), point_of(window.dilation, 1), point_of(window.pad_before, 0));
}

/// A convolution's filters, or a matrix that is read as such.
struct Filters {
  int input = 0;
  Index count = 0;
  Index groups = 1;
  Index depth = 0;  ///< The channels that each reads.
  std::vector<Point> taps;
  Index filter_step = 0;
  Index tap_step = 1;

  [[nodiscard]] bool is_depthwise() const { return depth == 1 && count == groups; }
  [[nodiscard]] Index first_channel(Index filter) const { return filter / (count / groups) * depth; }

  [[nodiscard]] Number weight(Index filter, Index channel, Index tap) const {
    const Index own = channel - first_channel(filter);
    if (filter >= count || own < 0 || own >= depth) return {};
    return {0, input, filter * filter_step + (own * std::ssize(taps) + tap) * tap_step};
  }

  [[nodiscard]] std::vector<Number> block(Index plane, Index source, Index tap) const {
    std::vector<Number> weights;
    for (Index from = 0; from < lanes; ++from) {
      for (Index to = 0; to < lanes; ++to) {
        if (!is_depthwise() || from == to)
          weights.push_back(weight(plane * lanes + to, source * lanes + from, tap));
      }
    }
    return weights;
  }
};

Sum product_sum(const Tensor& x, const Filters& filters) {
  const auto terms = [&x, filters](Index plane) {
    const Index last_filter = std::min((plane + 1) * lanes, filters.count) - 1;
    const Index end = ceil_div(filters.first_channel(last_filter) + filters.depth, lanes);
    std::vector<Term> found;
    for (Index source = filters.first_channel(plane * lanes) / lanes; source < end; ++source) {
      for (Index tap = 0; tap < std::ssize(filters.taps); ++tap)
        found.push_back({x.planes[source], filters.taps[tap], filters.block(plane, source, tap)});
    }
    return found;
  };
  return {.mix = filters.is_depthwise() ? Mix::scale : Mix::matrix,
          .source_cell = x.geometry.cell,
          .terms = terms};
}

/// Each plane reads its own, at every tap.
Sum planewise_sum(const Tensor& x, Mix mix, const std::vector<Point>& taps, float weight,
                  Sheet* table = nullptr) {
  const auto terms = [=, &x](Index plane) {
    std::vector<Term> found;
    found.reserve(taps.size());
    for (const Point tap : taps) found.push_back({x.planes[plane], tap, lane_weights(weight), table});
    return found;
  };
  return {.reach = table != nullptr ? Reach::listed : Reach::offset,
          .mix = mix,
          .source_cell = x.geometry.cell,
          .terms = terms};
}

AxisTaps axis_taps(const Node& window, Index axis) {
  if (axis < 0) return single_tap();
  const Index inputs = window.inputs[0].shape[axis + 2];
  const Index outputs = window.outputs[0].shape[axis + 2];
  const auto* pool = window.as<Pool>();
  return pool != nullptr ? taps_of(*pool, axis, inputs, outputs)
                         : taps_of(*window.as<Resample>(), axis, inputs, outputs);
}

Index most_taps(const AxisTaps& axis) {
  Index most = 0;
  for (std::size_t at = 1; at < axis.starts.size(); ++at)
    most = std::max(most, axis.starts[at] - axis.starts[at - 1]);
  return most;
}

/// Lists the weights as shares of the largest, which it returns. Missing taps repeat the last, with no
/// weight.
float list_taps(Sheet& table, const AxisTaps& axis, Index first_row) {
  const float largest = std::ranges::max(axis.taps, {}, &Tap::weight).weight;
  for (Index output = 0, rows = most_taps(axis); output + 1 < std::ssize(axis.starts); ++output) {
    const std::span<const Tap> taps = axis.of(output);
    for (Index row = 0; row < rows; ++row) {
      const Tap tap = row < std::ssize(taps) ? taps[row] : Tap{taps.back().position, 0};
      table.set_entry({output, first_row + row}, tap.position, std::lround(tap.weight / largest * 65535));
    }
  }
  return largest;
}

/// Whether every window lies wholly in the input.
bool stays_inside(const Pool& pool, Point source, Point result) {
  if (pool.adaptive || is_padded(pool.window)) return false;
  const Point last = (result + Point{-1, -1}) * point_of(pool.window.stride, 1) + taps_in(pool.window).back();
  return last.x < source.x && last.y < source.y;
}

}  // namespace

Sum convolution_sum(const Node& conv, const Tensor& x, int weights) {
  const auto& [window, groups] = *conv.as<Conv>();
  const Value& w = conv.inputs[1];
  Sum sum = product_sum(x, {weights, w.shape[0], groups, w.shape[1], taps_in(window), w.size() / w.shape[0]});
  sum.reach = is_padded(window) ? Reach::padded : Reach::offset;
  sum.stride = point_of(window.stride, 1);
  return sum;
}

Sum matmul_sum(const Node& matmul, const Tensor& a, int weights) {
  const Geometry& geometry = a.geometry;
  const Index columns = matmul.outputs[0].shape.back();
  const bool transposed = matmul.as<Matmul>()->transpose_b;
  return product_sum(a, {weights, columns, 1, geometry.channels, taps_in(geometry.cell),
                         transposed ? geometry.size() / geometry.samples : 1, transposed ? 1 : columns});
}

Sum window_sum(Script& script, const Node& window, const Tensor& x) {
  const auto* pool = window.as<Pool>();
  const Mix mix = pool != nullptr && pool->kind == PoolKind::max ? Mix::largest : Mix::scale;
  const Point cell = Geometry::of(window.outputs[0].shape).cell;
  const auto evenly = [&](const std::vector<Point>& taps) {
    return planewise_sum(x, mix, taps, 1 / static_cast<float>(taps.size()));
  };
  if (pool != nullptr && pool->adaptive && cell.area() == 1) return evenly(taps_in(x.geometry.cell));
  if (pool != nullptr && stays_inside(*pool, x.geometry.cell, cell)) {
    Sum sum = evenly(taps_in(pool->window));
    sum.stride = point_of(pool->window.stride, 1);
    return sum;
  }
  const Index axes = window.inputs[0].rank() - 2;
  const AxisTaps columns = axis_taps(window, axes - 1);
  const AxisTaps rows = axis_taps(window, axes - 2);
  const Point counts{most_taps(columns), most_taps(rows)};
  Sheet* table = script.new_table({std::max(cell.x, cell.y), counts.x + counts.y});
  const float weight = list_taps(*table, columns, 0) * list_taps(*table, rows, counts.x);
  return planewise_sum(x, mix, taps_in(counts, {1, 1}, {0, -counts.x}), weight, table);
}

Sum reduction_sum(const Tensor& x, const Geometry& result, Mix mix) {
  const Geometry& whole = x.geometry;
  if (result.channels != whole.channels) {
    const auto terms = [&x](Index /*plane*/) {
      std::vector<Term> found;
      found.reserve(x.planes.size());
      for (const Plane& plane : x.planes)
        found.push_back({plane, {}, lane_weights(1, x.geometry.channels - std::ssize(found) * lanes)});
      return found;
    };
    return {.mix = mix, .source_cell = whole.cell, .folds_lanes = true, .terms = terms};
  }
  std::vector<Point> taps = taps_in({whole.cell.x / result.cell.x, whole.cell.y / result.cell.y});
  for (Index sample = result.samples; sample < whole.samples; ++sample) taps.push_back(whole.cell_of(sample));
  return planewise_sum(x, mix, taps, 1);
}

}  // namespace lamina::gles
