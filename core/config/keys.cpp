#include "config/keys.hpp"

#include <span>

namespace lamina {

Setting get_key(const Setting& config, const std::vector<std::string>& key) {
  const Setting* item = &config;
  for (const std::string& name : key) {
    item = item->find(name);
    if (item == nullptr) return {};
  }
  return *item;
}

void set_key(Setting& config, const std::vector<std::string>& key, Setting value) {
  Setting* section = &config;
  for (const std::string& name : std::span(key).first(key.size() - 1)) {
    Setting* item = section->find(name);
    const bool absent = item == nullptr || item->kind == Setting::Kind::null;
    section = absent ? &section->set(name, Setting::map()) : item;
    if (section->kind == Setting::Kind::scalar) *section = Options(*section).resolved();
    if (section->kind != Setting::Kind::map) section->origin.fail("\"" + name + "\" must be a map");
  }
  section->set(key.back(), std::move(value));
}

std::vector<Setting> items_of(Options& options, const std::string& key) {
  const Setting* value = options.raw(key);
  if (value == nullptr) return {};
  return value->kind == Setting::Kind::list ? value->items : std::vector{*value};
}

}  // namespace lamina
