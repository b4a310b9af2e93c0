#include "train/device_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <lamina/builder.hpp>

#include "graph/require.hpp"

namespace lamina {
namespace {

/// All that decides its frame.
Picture outline_of(const Shape& bare) {
  const Size size{bare[2], bare[1]};
  return {.whole = size, .region = size.box()};
}

/// Adds an axis on which the source's `extent` pixels cover `length` from `start`.
void add_axis(Resample& op, Index extent, double start, double length, bool is_reversed) {
  const auto pixels = static_cast<double>(extent);
  const double step = pixels / length;
  // The nearest pixel is the one that a centre falls in, and on an edge the later one.
  const bool is_nearest = op.interpolation == Interpolation::floor;
  const double first = (0.5 - start) * step + (is_nearest ? 1e-9 : -0.5);
  op.scale.push_back(is_reversed ? -step : step);
  op.offset.push_back(is_reversed ? pixels - (is_nearest ? 0 : 1) - first : first);
}

}  // namespace

DeviceSampling::DeviceSampling(const Preprocessing& preprocessing) : preprocessing_(preprocessing) {
  require(preprocessing.takes_pictures(), "the model takes no pictures, so there are none to sample");
  Options data(preprocessing.setting());
  Options& resize = data.section("resize");
  const auto filter = resize.get<std::string>("filter");
  require(
      filter == "plain" || filter == "nearest",
      "a device samples with the filters plain and nearest, and the model's is {}, which antialiases; let "
      "the host sample, or accept other scores with data.resize.filter=plain",
      filter);
  is_nearest_ = filter == "nearest";
  is_bgr_ = data.get<std::string>("channel_order") == "bgr";
  fill_ = nearest_level(255 * resize.get<double>("fill"));
  quarter_turns_ = data.get_or("rotate", 0) / 90;
  if (const auto edges = data.find<std::vector<double>>("region"))
    region_ = Box{edges->at(0), edges->at(1), edges->at(2), edges->at(3)};
}

void DeviceSampling::add(Image image, Batch& batch) const {
  const Box whole = image.size().box();
  const Box region = intersection(region_.value_or(whole), whole);
  if (region.area() == 0) throw Error(Fault::data, "data.region lies outside the picture");
  batch.placements = {preprocessing_.placement({.whole = image.size(), .region = region})};
  if (region_) image = cropped(image, std::llround(region.left), std::llround(region.top), size_of(region));
  batch.inputs.push_back(
      to_tensor(with_channels(std::move(image), static_cast<int>(preprocessing_.channels()))));
}

Shape DeviceSampling::input_shape(const Shape& bare) const {
  const Size size = preprocessing_.input_size(outline_of(bare));
  return preprocessing_.channels_last() ? Shape{1, size.height, size.width, bare[0]}
                                        : Shape{1, bare[0], size.height, size.width};
}

Value DeviceSampling::framed(Graph& graph, const Value& pixels, const Picture& picture) const {
  const Box frame = preprocessing_.frame(picture);
  const Size input = preprocessing_.input_size(picture);
  const Box seen = intersection(frame, input.box());
  const Size size = size_of(seen);

  // A turn reverses axes, which resampling does for nothing, and may exchange them, which waits until after
  // it.
  const bool is_sideways = quarter_turns_ % 2 == 1;
  Resample op{is_nearest_ ? Interpolation::floor : Interpolation::linear};
  add_axis(op, pixels.shape[is_sideways ? 3 : 2], frame.top - seen.top, frame.height(), quarter_turns_ >= 2);
  add_axis(op, pixels.shape[is_sideways ? 2 : 3], frame.left - seen.left, frame.width(),
           quarter_turns_ == 1 || quarter_turns_ == 2);
  if (is_sideways) {
    std::ranges::reverse(op.scale);
    std::ranges::reverse(op.offset);
  }
  Value part = is_sideways
                   ? transpose(graph, resample(graph, pixels, op, {size.width, size.height}), {0, 1, 3, 2})
                   : resample(graph, pixels, op, {size.height, size.width});
  if (size == input) return part;
  const Index top = std::llround(seen.top);
  const Index left = std::llround(seen.left);
  return pad(graph, part, {0, 0, top, left},
             {0, 0, input.height - size.height - top, input.width - size.width - left}, fill_);
}

Value DeviceSampling::normalized(Graph& graph, const Value& pixels) const {
  const Index channels = pixels.shape[1];
  const Value ordered = is_bgr_ ? slice(graph, pixels, 1, channels - 1, channels, -1) : pixels;
  const auto level = [&](double value) {
    std::vector<float> each(channels);
    preprocessing_.normalize(HostTensor::filled({channels}, value), each);
    return each;
  };
  const std::vector<float> black = level(0);
  const std::vector<float> white = level(1);
  // As constants in the formula, the coefficients let a device see that the result is bounded.
  const auto line = [&](Index channel) {
    return ordered * ((white[channel] - black[channel]) / 255.0) + black[channel];
  };
  Expr formula = line(0);
  for (Index channel = 1; channel < channels; ++channel)
    formula = select(equal(coordinate(1), static_cast<double>(channel)), line(channel), formula);
  const Value result = map(graph, formula);
  return preprocessing_.channels_last() ? transpose(graph, result, {0, 2, 3, 1}) : result;
}

void DeviceSampling::prepend(Graph& graph, const Shape& bare) const {
  const auto model_nodes = std::ssize(graph.nodes);
  const Value picture = graph.new_value(bare, DType::u8);
  const Value input = std::exchange(graph.inputs[0].value, picture);
  graph.layer = "(sampling)";
  const Value pixels = cast(graph, reshape(graph, picture, {1, bare[0], bare[1], bare[2]}), DType::f32);
  std::ignore = normalized(graph, framed(graph, pixels, outline_of(bare)));
  graph.nodes.back().outputs = {input};
  graph.layer.clear();
  std::ranges::rotate(graph.nodes, graph.nodes.begin() + model_nodes);
}

}  // namespace lamina
