#pragma once

#include <filesystem>
#include <string>
#include <vector>

// Lamina's own files are found from where its library lies, so the installed tree can be moved. The build
// tree has the same layout.

namespace lamina {

/// Holds the modules that the library loads, and the folder `plugins`.
[[nodiscard]] std::filesystem::path module_folder();
[[nodiscard]] std::filesystem::path shipped_config_folder();

/// `folder / name`, unless there is no such file and `name` is a shipped config's, as "configs/cifar10.yaml"
/// is.
[[nodiscard]] std::filesystem::path own_or_shipped(const std::filesystem::path& name,
                                                   const std::filesystem::path& folder = {});

struct ShippedConfig {
  std::string name;  ///< As `own_or_shipped` takes it.
  std::filesystem::path path;
  std::string summary;  ///< The first sentence of the comment that it starts with.
};

/// The recipes, and then what lies in folders below them.
[[nodiscard]] std::vector<ShippedConfig> shipped_configs();

}  // namespace lamina
