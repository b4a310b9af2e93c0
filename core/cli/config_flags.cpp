#include "cli/config_flags.hpp"

#include "cli/text.hpp"
#include "config/keys.hpp"

namespace lamina::cli {
namespace {

struct Alias {
  const char* flag;
  std::vector<std::string> key;
  bool is_list = false;  ///< Its items stand between commas.
};

Setting split(const Setting& value, char separator) {
  Setting list{.kind = Setting::Kind::list, .origin = value.origin};
  for (std::string& part : split_at(value.text, separator))
    list.items.push_back({.kind = Setting::Kind::scalar, .text = std::move(part), .origin = value.origin});
  return list;
}

/// Another task's options and loss would mean something else.
void choose_task(Setting& config, const Setting& name) {
  if (Options(get_key(config, {"task"})).find<std::string>("type") == name.text) return;
  config.set("task", name);
  if (Setting* train = config.find("train")) train->erase("loss");
}

/// "640" or "640x480", into the first input's height and width.
void set_size(Setting& config, const Setting& size) {
  const std::vector<Setting> sides = split(size, 'x').items;
  Setting input = get_key(config, {"model", "input"});
  const bool is_named = input.kind == Setting::Kind::map && !input.items.empty();
  std::vector<Setting>& extents = (is_named ? input.items[0] : input).items;
  if (sides.size() > 2) size.origin.fail("expected a side or WIDTHxHEIGHT, as in 640x480");
  if (extents.size() != 3) size.origin.fail("the model's input has no height and width");
  const auto is_channels = [](const Setting& extent) { return extent.text == "1" || extent.text == "3"; };
  const std::size_t height = !is_channels(extents[0]) && is_channels(extents[2]) ? 0 : 1;
  extents[height] = sides.back();
  extents[height + 1] = sides.front();
  set_key(config, {"model", "input"}, std::move(input));
}

}  // namespace

void apply_config_flags(Options& flags, Setting& config) {
  for (const char* flag : {"head", "conf", "iou", "nms"}) {
    if (const Setting* value = flags.raw(flag))
      choose_task(config, {.kind = Setting::Kind::scalar, .text = "detect", .origin = value->origin});
  }
  if (const Setting* task = flags.raw("task")) choose_task(config, *task);
  if (const Setting* size = flags.raw("size")) set_size(config, *size);

  const std::vector<Alias> aliases = {{"backend", {"backends"}, true},
                                      {"seed", {"seed"}},
                                      {"classes", {"data", "classes"}},
                                      {"fit", {"data", "resize", "fit"}},
                                      {"channel-order", {"data", "channel_order"}},
                                      {"mean", {"data", "normalize", "mean"}, true},
                                      {"std", {"data", "normalize", "std"}, true},
                                      {"region", {"data", "region"}, true},
                                      {"rotate", {"data", "rotate"}},
                                      {"head", {"task", "head"}},
                                      {"conf", {"task", "conf"}},
                                      {"iou", {"task", "iou"}},
                                      {"nms", {"task", "nms"}}};
  for (const auto& [flag, key, is_list] : aliases) {
    if (const Setting* value = flags.raw(flag)) set_key(config, key, is_list ? split(*value, ',') : *value);
  }
}

}  // namespace lamina::cli
