#include "config/installation.hpp"

#include <algorithm>
#include <fstream>

#include <dlfcn.h>

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr const char* configs_name = "configs";

fs::path find_library_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&find_library_folder), &library);
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path();
}

/// Found as the library loads: the name that the system gives may be relative, and the program may move on.
const fs::path library_folder = find_library_folder();

std::string summary_of(const fs::path& config) {
  std::string comment;
  std::ifstream lines(config);
  for (std::string line; std::getline(lines, line) && line.starts_with("# ") && !line.starts_with("#  ");)
    comment.append(line, 2).append(" ");
  return comment.substr(0, std::min(comment.find(". "), comment.find(": ")));
}

}  // namespace

fs::path module_folder() { return library_folder / "lamina"; }

fs::path shipped_config_folder() {
  return (library_folder / LAMINA_DATA_FOLDER / configs_name).lexically_normal();
}

fs::path own_or_shipped(const fs::path& name, const fs::path& folder) {
  fs::path own = folder / name;
  const fs::path normal = name.lexically_normal();
  std::error_code ignored;
  if (normal.empty() || *normal.begin() != configs_name || fs::exists(fs::symlink_status(own, ignored)))
    return own;
  const fs::path shipped = shipped_config_folder().parent_path() / normal;
  return fs::is_regular_file(shipped, ignored) ? shipped : own;
}

std::vector<ShippedConfig> shipped_configs() {
  const fs::path folder = shipped_config_folder();
  std::vector<ShippedConfig> configs;
  for (const fs::path& file : fs::recursive_directory_iterator(folder)) {
    if (file.extension() == ".yaml")
      configs.push_back({configs_name / file.lexically_relative(folder), file, summary_of(file)});
  }
  std::ranges::sort(configs, {}, [](const ShippedConfig& config) {
    return std::pair(config.path.parent_path(), config.name);
  });
  return configs;
}

}  // namespace lamina
