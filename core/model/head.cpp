#include "model/head.hpp"

#include <algorithm>

namespace lamina {

std::vector<std::size_t> head_layers(const ModelDescription& description) {
  const auto& layers = description.layers;
  const auto named = [&](const std::string& name) {
    return std::ranges::find(layers, name, &LayerDescription::name);
  };
  std::vector<std::size_t> heads;
  for (const std::string& output : description.outputs) {
    auto layer = named(output);
    while (layer != layers.end() && layer->type != "conv" && layer->type != "dense") {
      layer = layer->inputs.size() == 1 ? named(layer->inputs[0]) : layers.end();
    }
    const auto place = static_cast<std::size_t>(layer - layers.begin());
    if (layer != layers.end() && std::ranges::count(heads, place) == 0) heads.push_back(place);
  }
  return heads;
}

void set_width(LayerDescription& head, Index width) {
  head.options.set(head.type == "dense" ? "units" : "channels", Setting::number(static_cast<double>(width)));
}

}  // namespace lamina
