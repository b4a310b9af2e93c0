#include "train/prediction_tiles.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace lamina {
namespace {

/// Of the largest tensor that a tile gives rise to.
constexpr double most_elements = 64 << 20;

/// How a network looks at its input. Lengths are in the input's pixels.
struct Sight {
  double reach = 0;  ///< How far from its own place an output reads.
  double stride = 1;
  double elements_per_pixel = 1;
  bool is_global = false;
};

/// How far from an output's place a window's taps lie.
double window_reach(const Window& window) {
  Index reach = 0;
  for (std::size_t axis = 0; axis < window.kernel.size(); ++axis) {
    const Index span = (window.kernel[axis] - 1) * window.dilation[axis];
    reach = std::max({reach, window.pad_before[axis], span - window.pad_before[axis]});
  }
  return static_cast<double>(reach);
}

/// In the node's own input elements. Nothing for a node that reads only an output's own place.
std::optional<double> node_reach(const Node& node) {
  if (const auto* conv = node.as<Conv>()) return window_reach(conv->window);
  if (const auto* transposed = node.as<ConvInputGrad>()) return window_reach(transposed->conv.window) + 1;
  if (const auto* pool = node.as<Pool>()) return window_reach(pool->window);
  return node.as<Resample>() != nullptr ? std::optional(2.0) : std::nullopt;
}

Sight sight_of(const Graph& graph, const Shape& input) {
  const auto width = static_cast<double>(input[3]);
  Sight sight;
  std::map<int, double> reaches;
  for (const auto& [name, value] : graph.inputs) reaches[value.id] = 0;
  for (const Node& node : graph.nodes) {
    double reach = -1;
    for (const Value& value : node.inputs) {
      if (reaches.contains(value.id)) reach = std::max(reach, reaches[value.id]);
    }
    if (reach < 0) continue;
    const Value& result = node.outputs[0];
    // What is smaller than a row has summed over the picture.
    const bool is_global = result.shape.size() < 4 || (result.shape.size() == 4 && result.shape[2] == 1);
    sight.is_global = sight.is_global || is_global;
    if (const auto own = node_reach(node); own && !is_global) {
      reach += *own * width / static_cast<double>(node.inputs[0].shape.back());
      sight.stride = std::max(sight.stride, width / static_cast<double>(result.shape.back()));
    }
    for (const Value& value : node.outputs) reaches[value.id] = reach;
    sight.reach = std::max(sight.reach, reach);
    sight.elements_per_pixel =
        std::max(sight.elements_per_pixel,
                 static_cast<double>(result.size()) / static_cast<double>(input[2] * input[3]));
  }
  return sight;
}

/// A file from another tool may have its one size written into a reshape.
bool takes_size(const Recipe& recipe, const Registry& registry, const Shape& input) {
  try {
    std::ignore = checked_signature(recipe, registry, {input});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Shapes sample_shapes(const Recipe& recipe) {
  return batch_shapes(recipe.description, 1,
                      recipe.task->takes_any_size() ? std::optional<Index>(64) : std::nullopt);
}

void require_finite(std::span<const HostTensor> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].dtype != DType::f32) continue;
    if (std::ranges::all_of(outputs[i].values(), [](float value) { return std::isfinite(value); })) continue;
    throw Error(Fault::data,
                fmt::format("the model's {} is not finite; check its weights, the input and the precision",
                            output_name(i)));
  }
}

Tiler::Tiler(const Recipe& recipe, const Registry& registry, std::optional<Index> side)
    : preprocessing_(recipe.data.preprocessing) {
  const Shapes shapes = sample_shapes(recipe);
  const Shape& input = shapes[0];
  form_ = sample_form(recipe, registry, shapes).target;
  const Sight sight = sight_of(build_step(recipe, registry, {Purpose::predict, shapes}).graph, input);
  sees_whole_tiles_ = sight.is_global;
  unit_ = std::llround(sight.stride);
  margin_ = round_up(static_cast<Index>(std::ceil(sight.reach)) + unit_ - 1, unit_);
  is_fixed_ = !takes_size(recipe, registry, {1, input[1], input[2] + unit_, input[3] + unit_});
  if (is_fixed_) {
    side_ = {input[3], input[2]};
    margin_ = std::min(margin_, std::min(input[2], input[3]) / 3 / unit_ * unit_);
    return;
  }
  const Index wanted = side.value_or(static_cast<Index>(std::sqrt(most_elements / sight.elements_per_pixel)));
  side_.width = side_.height = round_up(std::max(wanted, 3 * margin_), unit_);
}

Image Tiler::read(const std::filesystem::path& file) const {
  return enlarged(preprocessing_.at_own_size().read(file).image);
}

Image Tiler::take(Image image) const {
  return enlarged(preprocessing_.at_own_size().take(std::move(image)).image);
}

Image Tiler::enlarged(Image image) const {
  const Size size{form_.enlargement * image.width, form_.enlargement * image.height};
  return resized(std::move(image), size.width, size.height, Filter::bicubic);
}

Image Tiler::restore(Runner& runner, const Image& input) const {
  return assemble(input, [&](Batch& tile, const Stretch& /*column*/, const Stretch& /*row*/) {
    std::vector<HostTensor> outputs = runner.predict(tile);
    require_finite(outputs);
    return outputs;
  });
}

Runner::Scored Tiler::score(Runner& runner, Batch& batch) const {
  const Image target = preprocessing_.picture(batch.targets, 0).value_or(Image{});
  double losses = 0;
  double tiles = 0;
  const Image restored = assemble(preprocessing_.picture(batch.inputs[0], 0).value_or(Image{}),
                                  [&](Batch& tile, const Stretch& column, const Stretch& row) {
                                    tile.targets = tile_of(target, column, row, form_.scale);
                                    Runner::Scored scored = runner.score(tile);
                                    losses += scored.loss.value_or(0);
                                    ++tiles;
                                    return std::move(scored.outputs);
                                  });
  return {.outputs = {preprocessing_.input(restored)}, .loss = losses / tiles, .weight = 1};
}

/// All have one length, so that one plan serves them.
std::vector<Tiler::Stretch> Tiler::stretches(Index extent, Index side) const {
  const Index padded = round_up(extent, unit_);
  if (padded <= side) return {{0, is_fixed_ ? side : padded, 0, extent}};
  const Index inner = padded - 2 * margin_;
  const Index count = ceil_div(inner, side - 2 * margin_);
  const Index length = is_fixed_ ? side : round_up(ceil_div(inner, count), unit_) + 2 * margin_;
  std::vector<Stretch> all;
  for (Index used = 0; used < extent; used = all.back().end_used) {
    const Index start = std::clamp<Index>(used - margin_, 0, padded - length);
    all.push_back({start, length, used, start + length == padded ? extent : start + length - margin_});
  }
  return all;
}

/// Beyond the picture, its last row and column repeat.
HostTensor Tiler::tile_of(const Image& image, const Stretch& column, const Stretch& row, Index scale) const {
  Image tile = Image::blank(scale * column.length, scale * row.length, image.channels);
  auto target = tile.pixels.begin();
  for (Index y = scale * row.start; y < scale * (row.start + row.length); ++y) {
    for (Index x = scale * column.start; x < scale * (column.start + column.length); ++x) {
      const Index pixel =
          std::min<Index>(y, image.height - 1) * image.width + std::min<Index>(x, image.width - 1);
      target = std::copy_n(&image.pixels[pixel * image.channels], image.channels, target);
    }
  }
  return preprocessing_.input(tile);
}

Image Tiler::assemble(const Image& input, const TileRun& run) const {
  const Index scale = form_.scale;
  Image result = Image::blank(scale * input.width, scale * input.height, input.channels);
  for (const Stretch& row : stretches(input.height, side_.height)) {
    for (const Stretch& column : stretches(input.width, side_.width)) {
      Batch batch{{tile_of(input, column, row, 1)}};
      const Image tile = preprocessing_.picture(run(batch, column, row)[0], 0).value_or(Image{});
      for (Index y = scale * row.first_used; y < scale * row.end_used; ++y) {
        const Index from = (y - scale * row.start) * tile.width + scale * (column.first_used - column.start);
        std::copy_n(&tile.pixels[from * tile.channels],
                    scale * (column.end_used - column.first_used) * tile.channels,
                    &result.pixels[(y * result.width + scale * column.first_used) * tile.channels]);
      }
    }
  }
  return result;
}

}  // namespace lamina
