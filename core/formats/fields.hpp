#pragma once

#include <type_traits>

#include <lamina/setting.hpp>

// Lets an importer write the settings that a config would hold: `map_of({{"kernel", 3}, {"bias", false}})`.

namespace lamina {

/// Of a truth value, a number, a string, or a vector of any of these to any depth.
template <class T>
[[nodiscard]] Setting to_setting(const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    return {.kind = Setting::Kind::scalar, .text = value ? "true" : "false"};
  } else if constexpr (std::is_arithmetic_v<T>) {
    return Setting::number(static_cast<double>(value));
  } else if constexpr (std::is_convertible_v<T, std::string>) {
    return Setting::string(value);
  } else if constexpr (std::is_same_v<T, Setting>) {
    return value;
  } else {
    Setting list = Setting::list();
    for (const auto& item : value) list.items.push_back(to_setting(item));
    return list;
  }
}

struct Field {
  template <class T>
  Field(const char* name, const T& content) : key(name), value(to_setting(content)) {}

  const char* key;
  Setting value;
};

using Fields = std::initializer_list<Field>;

[[nodiscard]] inline Setting map_of(Fields fields, Origin origin = {}) {
  Setting map{.kind = Setting::Kind::map, .origin = std::move(origin)};
  for (const Field& field : fields) map.set(field.key, field.value);
  return map;
}

}  // namespace lamina
