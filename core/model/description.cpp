#include "model/description.hpp"

#include <fmt/core.h>

#include "model/blocks.hpp"

namespace lamina {
namespace {

std::vector<std::optional<Index>> read_input(Options& model) {
  const Setting* input = model.raw("input");
  if (input == nullptr) model.fail_missing("input");
  if (input->kind != Setting::Kind::list || input->items.empty() || input->items.size() > 4) {
    model.fail("input", "\"input\" must list the channels and up to 3 spatial axes, as in [1, 28, 28]");
  }
  std::vector<std::optional<Index>> extents;
  for (const Setting& extent : input->items) {
    Setting one = Setting::map();
    one.set("input", extent);
    extents.push_back(Options(one, "model").find<Index>("input", extent_range));
  }
  if (!extents.front()) model.fail("input", "only spatial axes may be null, not the channels");
  return extents;
}

}  // namespace

std::string layer_subject(const std::string& name) { return fmt::format("layer \"{}\"", name); }

Options layer_options(const LayerDescription& layer) {
  Setting setting = layer.options;
  setting.kind = Setting::Kind::map;
  setting.set("type", {.kind = Setting::Kind::scalar, .text = layer.type, .origin = layer.options.origin});
  Options options(std::move(setting), layer_subject(layer.name));
  for (const char* key : structural_keys) std::ignore = options.has(key);
  return options;
}

std::unique_ptr<Layer> make_layer(const LayerDescription& layer, const Registry& registry) {
  Options options = layer_options(layer);
  auto made = options.make(registry.layers);
  if (made->merges() ? layer.inputs.size() < 2 : layer.inputs.size() != 1) {
    options.fail("from",
                 fmt::format("{} reads {}, but has {}; name them with \"from\"", layer.type,
                             made->merges() ? "two or more inputs" : "one input", layer.inputs.size()));
  }
  return made;
}

ModelDescription read_description(Options& model, const Registry& registry) {
  auto input = read_input(model);
  ModelDescription description = expand_blocks(model, registry);
  description.input = std::move(input);
  for (const LayerDescription& layer : description.layers) std::ignore = make_layer(layer, registry);
  return description;
}

Setting description_setting(const ModelDescription& description) {
  Setting input = Setting::list();
  for (const auto& extent : description.input) {
    input.items.push_back(extent ? Setting::number(static_cast<double>(*extent)) : Setting{});
  }
  Setting layers = Setting::list();
  std::string previous = input_name;
  for (const LayerDescription& layer : description.layers) {
    Setting& entry = layers.items.emplace_back(Setting::map());
    entry.set("type", Setting::string(layer.type));
    entry.set("name", Setting::string(layer.name));
    if (layer.inputs != std::vector{previous}) entry.set("from", Setting::strings(layer.inputs));
    if (!layer.share.empty()) entry.set("share", Setting::string(layer.share));
    for (const Setting& option : layer.options.items) entry.set(option.key, option);
    previous = layer.name;
  }
  Setting model = Setting::map();
  model.set("input", std::move(input));
  model.set("layers", std::move(layers));
  model.set("outputs", Setting::strings(description.outputs));
  return model;
}

Shape batch_shape(const ModelDescription& description, Index batch, std::optional<Index> open_extent) {
  Shape shape = {batch};
  for (const auto& given : description.input) {
    const auto extent = given ? given : open_extent;
    if (!extent) {
      throw Error(Fault::usage,
                  "the model's input has an axis of any size; fix one, as in "
                  "\"model.input=[3, 224, 224]\"");
    }
    shape.push_back(*extent);
  }
  return shape;
}

}  // namespace lamina
