#include "runtime/plugins.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <lamina/plugin.hpp>

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view file_prefix = "lamina_";
constexpr const char* entry_point = "lamina_plugin";

[[noreturn]] void refuse(const std::string& reason) { throw Error(Fault::backend, reason); }

/// Runs code that calls into a plugin, and returns what went wrong: nothing, if nothing did.
std::string failure_of(const std::function<void()>& attempt) {
  try {
    attempt();
    return {};
  } catch (const std::exception& error) {
    return *error.what() != '\0' ? error.what() : "it threw an exception that has no message";
  } catch (...) {
    return "it threw something that is not a std::exception";
  }
}

/// A folder that is missing or unreadable has none.
std::vector<fs::path> plugin_files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
    if (file.filename().string().starts_with(file_prefix) && file.extension() == ".so") files.push_back(file);
  }
  std::ranges::sort(files);
  return files;
}

/// The system's loader maps a library without looking at its length, and dies on a missing page.
bool is_cut_short(const fs::path& file) {
  ElfW(Ehdr) header{};
  std::ifstream(file, std::ios::binary).read(reinterpret_cast<char*>(&header), sizeof(header));
  const bool native_library =
      std::memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ehsize == sizeof(header);
  return native_library && fs::file_size(file) < header.e_shoff + header.e_shnum * sizeof(ElfW(Shdr));
}

/// The result stays valid, since the library is never unloaded.
const PluginDescriptor* open_library(const fs::path& file) {
  if (!fs::is_regular_file(file)) refuse("there is no such file");
  if (is_cut_short(file)) refuse("the file is cut short");

  namespace mode = boost::dll::load_mode;
  boost::dll::fs::error_code failed;
  // Binding every symbol now turns a missing one into a message, and not a crash at its first use.
  const boost::dll::shared_library library(
      file.string(), mode::rtld_now | mode::rtld_local | static_cast<mode::type>(RTLD_NODELETE), failed);
  if (failed) {
    const char* cause = dlerror();
    refuse("it cannot be loaded: " + (cause != nullptr ? cause : failed.message()));
  }
  if (!library.has(entry_point))
    refuse(fmt::format("it is not a Lamina plugin: it has no {}()", entry_point));
  return library.get<const PluginDescriptor*()>(entry_point)();
}

void check_descriptor(const PluginDescriptor* descriptor) {
  if (descriptor == nullptr) refuse("it gave no descriptor");
  // The size and the version come first in every version, so nothing else is read until they match.
  if (descriptor->interface_version != interface_version) {
    refuse(fmt::format("it was built for plugin interface {}, but this Lamina has {}; rebuild it",
                       descriptor->interface_version, interface_version));
  }
  if (descriptor->struct_size != sizeof(PluginDescriptor)) {
    refuse(fmt::format("its descriptor has {} bytes, not {}; rebuild it", descriptor->struct_size,
                       sizeof(PluginDescriptor)));
  }
  if (descriptor->standard_library == nullptr || descriptor->name == nullptr ||
      descriptor->register_with == nullptr) {
    refuse("its descriptor is incomplete");
  }
  if (std::string_view(descriptor->standard_library) != standard_library) {
    refuse(fmt::format("it was built with {}, but Lamina with {}; rebuild it", descriptor->standard_library,
                       standard_library));
  }
}

/// Registers all of the plugin or none of it. Returns the backends that it added.
std::vector<std::string> register_plugin(const PluginDescriptor& descriptor, Registry& registry) {
  Registry extended = registry;
  const std::string failure = failure_of([&] { descriptor.register_with(extended); });
  if (!failure.empty()) refuse("it failed to register: " + failure);

  std::vector<std::string> added;
  std::ranges::set_difference(extended.backends.names(), registry.backends.names(),
                              std::back_inserter(added));
  registry = std::move(extended);
  return added;
}

PluginReport load_plugin(const fs::path& file, Registry& registry, const std::vector<PluginReport>& earlier) {
  PluginReport report{.name = file.stem(), .path = file};
  if (report.name.starts_with(file_prefix)) report.name.erase(0, file_prefix.size());
  report.reason = failure_of([&] {
    const PluginDescriptor* descriptor = open_library(file);
    check_descriptor(descriptor);
    report.name = descriptor->name;
    for (const PluginReport& other : earlier) {
      if (other.available && other.name == report.name) {
        refuse(fmt::format("the plugin name \"{}\" is already taken by {}", other.name, other.path.string()));
      }
    }
    report.backends = register_plugin(*descriptor, registry);
  });
  report.available = report.reason.empty();
  return report;
}

}  // namespace

std::string LoadedPlugins::where_looked() const {
  std::string text = "looked for plugins in:";
  for (const fs::path& place : searched) text += "\n  " + place.string();
  for (const PluginReport& report : reports) {
    if (!report.available) text += fmt::format("\n{} did not load: {}", report.path.string(), report.reason);
  }
  return text;
}

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders = {fs::path(boost::dll::program_location().parent_path().string()) /
                                   "plugins"};
  if (const char* variable = std::getenv("LAMINA_PLUGIN_PATH")) {
    std::istringstream entries(variable);
    for (std::string entry; std::getline(entries, entry, ':');) {
      if (!entry.empty()) folders.emplace_back(entry);
    }
  }
  return folders;
}

LoadedPlugins load_plugins(Registry& registry, const std::vector<fs::path>& paths,
                           const std::vector<fs::path>& folders) {
  LoadedPlugins loaded;
  std::set<fs::path> seen;
  const auto load_from = [&](const fs::path& place, bool is_folder) {
    if (place.empty()) return;
    loaded.searched.push_back(fs::absolute(place));
    const fs::path& absolute = loaded.searched.back();
    for (const fs::path& file : is_folder ? plugin_files_in(absolute) : std::vector{absolute}) {
      std::error_code unresolved;
      const fs::path real_file = fs::canonical(file, unresolved);
      if (!seen.insert(unresolved ? file : real_file).second) continue;
      loaded.reports.push_back(load_plugin(file, registry, loaded.reports));
    }
  };
  std::error_code ignored;
  for (const fs::path& path : paths) load_from(path, fs::is_directory(path, ignored));
  for (const fs::path& folder : folders) load_from(folder, true);
  return loaded;
}

std::vector<PluginReport> with_devices(const Registry& registry, std::vector<PluginReport> reports) {
  for (PluginReport& report : reports) {
    std::string failure;
    for (const std::string& backend : report.backends) {
      failure = failure_of([&] {
        int index = 0;
        for (const std::string& device : registry.backends.find(backend)->list()) {
          report.devices.push_back(fmt::format("{}:{}  {}", backend, index++, device));
        }
      });
    }
    if (!report.backends.empty() && report.devices.empty()) {
      report.available = false;
      report.reason = failure.empty() ? "it found no device" : failure;
    }
  }
  return reports;
}

}  // namespace lamina
