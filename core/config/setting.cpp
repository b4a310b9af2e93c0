#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <lamina/setting.hpp>

namespace lamina {

void Origin::fail(const std::string& message) const {
  if (source.empty()) throw Error(fault, message);
  if (line == 0) throw Error(fault, fmt::format("{}: {}", source, message));
  throw Error(fault, fmt::format("{}:{}:{}: {}", source, line, column, message));
}

Setting Setting::string(std::string text) {
  return {.kind = Kind::scalar, .text = std::move(text), .quoted = true};
}

Setting Setting::strings(const std::vector<std::string>& texts) {
  Setting result = list();
  for (const std::string& item : texts) result.items.push_back(string(item));
  return result;
}

Setting Setting::number(double value) { return {.kind = Kind::scalar, .text = fmt::format("{}", value)}; }

Setting Setting::list(std::vector<Setting> items) { return {.kind = Kind::list, .items = std::move(items)}; }

Setting Setting::map() { return {.kind = Kind::map}; }

const Setting* Setting::find(std::string_view name) const {
  if (kind != Kind::map) return nullptr;
  const auto found = std::ranges::find(items, name, &Setting::key);
  return found == items.end() ? nullptr : &*found;
}

Setting* Setting::find(std::string_view name) {
  return const_cast<Setting*>(std::as_const(*this).find(name));
}

Setting& Setting::set(const std::string& name, Setting value) {
  value.key = name;
  if (Setting* existing = find(name)) return *existing = std::move(value);
  return items.emplace_back(std::move(value));
}

void Setting::erase(std::string_view name) {
  std::erase_if(items, [&](const Setting& item) { return item.key == name; });
}

}  // namespace lamina
