#include "model/description.hpp"

#include <fmt/core.h>

#include "model/blocks.hpp"

namespace lamina {
namespace {

Extents read_extents(Options& options, const std::string& key) {
  const Setting* input = options.raw(key);
  if (input == nullptr) options.fail_missing(key);
  if (input->kind != Setting::Kind::list || input->items.empty() || input->items.size() > 4) {
    options.fail(
        key, fmt::format("\"{}\" must list the channels and up to 3 spatial axes, as in [1, 28, 28]", key));
  }
  Extents extents;
  for (const Setting& extent : input->items) {
    Setting one = Setting::map();
    one.set(key, extent);
    extents.push_back(Options(one, "model").find<Index>(key, extent_range));
  }
  if (!extents.front()) options.fail(key, "only spatial axes may be null, not the channels");
  return extents;
}

/// A list is the one input, and a map names several.
std::vector<ModelInput> read_inputs(Options& model) {
  const Setting* written = model.raw("input");
  if (written == nullptr || written->kind != Setting::Kind::map || written->items.empty()) {
    return {{.extents = read_extents(model, "input")}};
  }
  std::vector<ModelInput> inputs;
  Options& named = model.section("input");
  for (const Setting& item : written->items) {
    if (item.key == input_name && !inputs.empty())
      named.fail(item.key, "only the first may be called \"input\"");
    inputs.push_back({item.key, read_extents(named, item.key)});
  }
  return inputs;
}

Setting inputs_setting(const std::vector<ModelInput>& inputs) {
  Setting named = Setting::map();
  for (const auto& [name, extents] : inputs) {
    Setting& list = named.set(name, Setting::list());
    for (const auto& extent : extents) {
      list.items.push_back(extent ? Setting::number(static_cast<double>(*extent)) : Setting{});
    }
  }
  return inputs.size() == 1 && inputs[0].name == input_name ? named.items[0] : named;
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
  ModelDescription description = expand_blocks(model, read_inputs(model), registry);
  for (const LayerDescription& layer : description.layers) std::ignore = make_layer(layer, registry);
  return description;
}

Setting description_setting(const ModelDescription& description) {
  Setting layers = Setting::list();
  std::string previous = description.inputs[0].name;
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
  model.set("input", inputs_setting(description.inputs));
  model.set("layers", std::move(layers));
  model.set("outputs", Setting::strings(description.outputs));
  return model;
}

Shapes batch_shapes(const ModelDescription& description, Index batch, std::optional<Index> open_extent) {
  Shapes shapes;
  for (const ModelInput& input : description.inputs) {
    Shape& shape = shapes.emplace_back(Shape{batch});
    for (const auto& given : input.extents) {
      const auto extent = given ? given : open_extent;
      if (!extent) {
        throw Error(Fault::usage,
                    "the model's input has an axis of any size; fix one, as in "
                    "\"model.input=[3, 224, 224]\"");
      }
      shape.push_back(*extent);
    }
  }
  return shapes;
}

}  // namespace lamina
