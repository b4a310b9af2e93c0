#include "model/pins.hpp"

#include "config/spelling.hpp"
#include "graph/precisions.hpp"

namespace lamina {

Pin read_pin(Options& options, Pin outer) {
  if (const Setting* written = options.raw("precision")) {
    outer.precision = options.choice("precision", {precision_names.begin(), precision_names.end()});
    outer.origin = written->origin;
  }
  if (const Setting* written = options.raw("backend")) {
    outer.backend = options.get<std::string>("backend");
    outer.origin = written->origin;
    if (outer.backend.empty() || outer.backend.find_first_of("@,") != std::string::npos)
      options.fail("backend", R"("backend" is one NAME or NAME:INDEX; a precision goes under "precision")");
  }
  return outer;
}

void apply_named_pins(Options& model, ModelDescription& description) {
  Options& pins = model.section("pins");
  for (const Setting& item : pins.resolved().items) {
    Options& entry = pins.section(item.key);
    std::vector<std::string> others;
    for (LayerDescription& layer : description.layers) {
      if (layer.name == item.key || layer.name.starts_with(item.key + ".")) {
        layer.pin = read_pin(entry, layer.pin);
      } else {
        others.push_back(layer.name);
      }
    }
    if (others.size() == description.layers.size())
      item.key_origin.fail(unknown_name("layer", item.key, others));
  }
}

}  // namespace lamina
