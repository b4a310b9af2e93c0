#pragma once

#include <filesystem>

#include <lamina/registry.hpp>

namespace lamina {

/// What became of one plugin file.
struct PluginReport {
  std::string name;  ///< Its own, or one made from the file's if it never gave one.
  std::filesystem::path path;
  bool available = false;
  std::string reason;                  ///< Why it is not available.
  std::vector<std::string> backends;   ///< Those that it registered.
  std::vector<std::string> additions;  ///< What else it registered, as in "layers: swish, mish".
  std::vector<std::string> devices;    ///< As in "cpu:0  AVX2". Empty until `with_devices` has asked.
};

struct LoadedPlugins {
  std::vector<PluginReport> reports;
  std::vector<std::filesystem::path> searched;

  /// For the message about a missing backend: the places searched.
  [[nodiscard]] std::string where_looked() const;
  /// A line on each file that did not load.
  [[nodiscard]] std::vector<std::string> refusals() const;
};

/// `plugins` beside the program, the installed plugins, then the entries of LAMINA_PLUGIN_PATH that are not
/// empty.
[[nodiscard]] std::vector<std::filesystem::path> plugin_folders();

/// Loads `paths`, each a plugin or a folder of them, and then every `lamina_*.so` in `folders`. Plugins
/// stay loaded until the process ends. One that fails is reported, and leaves the registry as it was. So is
/// a relative path among `folders`, which is not searched.
LoadedPlugins load_plugins(Registry& registry, const std::vector<std::filesystem::path>& paths = {},
                           const std::vector<std::filesystem::path>& folders = plugin_folders());

/// The reports with their devices filled in, which starts the drivers. A plugin none of whose backends
/// can serve becomes unavailable.
[[nodiscard]] std::vector<PluginReport> with_devices(const Registry& registry,
                                                     std::vector<PluginReport> reports);

}  // namespace lamina
