#pragma once

#include <string_view>
#include <vector>

#include <lamina/error.hpp>

namespace lamina {

/// Where a piece of a config was written.
struct Origin {
  std::string source;          ///< A file's name, or a command-line argument.
  std::string folder;          ///< What relative paths start from; empty for the working directory.
  Fault fault = Fault::usage;  ///< What a mistake there is blamed on.
  int line = 0;                ///< From 1; 0 if the source has no lines.
  int column = 0;

  /// Throws "configs/net.yaml:14:9: message".
  [[noreturn]] void fail(const std::string& message) const;
};

/// A node of a config's tree. `Options` reads it with types and checks.
struct Setting {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string text;            ///< Of a scalar.
  bool quoted = false;         ///< A quoted scalar is a string, whatever it looks like.
  std::vector<Setting> items;  ///< Of a list or a map, in the order written.
  Origin origin;
  std::string key;  ///< If it is an item of a map.
  Origin key_origin;

  [[nodiscard]] static Setting string(std::string text);
  [[nodiscard]] static Setting strings(const std::vector<std::string>& texts);
  [[nodiscard]] static Setting number(double value);
  [[nodiscard]] static Setting list(std::vector<Setting> items = {});
  [[nodiscard]] static Setting map();

  /// A map's item, or null.
  [[nodiscard]] const Setting* find(std::string_view name) const;
  [[nodiscard]] Setting* find(std::string_view name);
  /// Adds or replaces a map's item, and returns it.
  Setting& set(const std::string& name, Setting value);
  void erase(std::string_view name);
};

}  // namespace lamina
