#include "model/description.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "layers/arity.hpp"
#include "model/blocks.hpp"
#include "model/pins.hpp"
#include "model/sizes.hpp"

namespace lamina {
namespace {

constexpr std::size_t most_axes = 7;

Extents read_extents(Options& options, const std::string& key) {
  const Setting* input = options.raw(key);
  if (input == nullptr) options.fail_missing(key);
  if (input->kind != Setting::Kind::list || input->items.size() > most_axes) {
    options.fail(
        key, fmt::format("\"{}\" must list up to {} axes of one sample, as in [1, 28, 28]", key, most_axes));
  }
  Extents extents;
  for (const Setting& extent : input->items) {
    Setting one = Setting::map();
    one.set(key, extent);
    extents.push_back(Options(one, "model").find<Index>(key, extent_range));
  }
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

/// `batch` is one number for all inputs, or has one for each. With 0 an input takes any.
std::vector<ModelInput> with_batches(std::vector<ModelInput> inputs, Options& model) {
  const auto batches = model.get_or<Shape>("batch", {0}, {.low = 0, .high = extent_range.high});
  if (batches.size() != 1 && batches.size() != inputs.size()) {
    model.fail("batch", "\"batch\" must be one number, or have one for each input");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const Index batch = batches[i % batches.size()]; batch > 0) inputs[i].batch = batch;
  }
  return inputs;
}

Setting inputs_setting(const std::vector<ModelInput>& inputs) {
  Setting named = Setting::map();
  for (const ModelInput& input : inputs) {
    Setting& list = named.set(input.name, Setting::list());
    for (const auto& extent : input.extents) {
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
  const Arity arity = CountedLayer::arity_of(*made);
  if (layer.inputs.size() < arity.least || layer.inputs.size() > arity.most) {
    options.fail("from", fmt::format("{} reads {}, but has {}; name them with \"from\"", layer.type,
                                     arity.words, layer.inputs.size()));
  }
  return made;
}

ModelDescription read_description(Options& model, const Registry& registry) {
  ModelDescription description = expand_blocks(model, with_batches(read_inputs(model), model), registry);
  for (const LayerDescription& layer : description.layers) {
    if (!mentions_sizes(layer.options)) std::ignore = make_layer(layer, registry);
  }
  apply_named_pins(model, description);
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
  if (std::ranges::any_of(description.inputs,
                          [](const ModelInput& input) { return input.batch.has_value(); })) {
    Setting& batches = model.set("batch", Setting::list());
    for (const ModelInput& input : description.inputs)
      batches.items.push_back(Setting::number(static_cast<double>(input.batch.value_or(0))));
  }
  model.set("layers", std::move(layers));
  model.set("outputs", Setting::strings(description.outputs));
  return model;
}

std::vector<ModelInput> with_open_sizes(std::vector<ModelInput> inputs) {
  for (ModelInput& input : inputs) {
    for (std::size_t axis = 1; axis < input.extents.size(); ++axis) input.extents[axis].reset();
  }
  return inputs;
}

std::vector<Shapes> trial_batches(std::span<const ModelInput> inputs, Index batch) {
  // For the last axis, and for any other. The uneven pair shows what depends on a remainder.
  constexpr auto sizes = std::to_array<std::pair<Index, Index>>({{384, 256},
                                                                 {512, 640},
                                                                 {211, 157},
                                                                 {224, 224},
                                                                 {299, 299},
                                                                 {640, 640},
                                                                 {512, 512},
                                                                 {416, 416},
                                                                 {320, 320},
                                                                 {256, 256},
                                                                 {112, 112},
                                                                 {32, 32},
                                                                 {28, 28}});
  std::vector<Shapes> trials;
  for (const Index channels : {3, 1}) {
    for (const auto& [width, height] : sizes) {
      Shapes shapes;
      for (const ModelInput& input : inputs) {
        Shape& shape = shapes.emplace_back(Shape{input.batch.value_or(batch)});
        for (const auto& extent : input.extents) {
          const Index spatial = shape.size() == input.extents.size() ? width : height;
          const bool is_channels = shape.size() == 1 && input.extents.size() > 1 && !input.extents.back();
          shape.push_back(extent.value_or(is_channels ? channels : spatial));
        }
      }
      if (std::ranges::count(trials, shapes) == 0) trials.push_back(std::move(shapes));
    }
  }
  return trials;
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
