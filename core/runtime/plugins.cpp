#include "runtime/plugins.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>

#include <boost/core/demangle.hpp>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <lamina/plugin.hpp>

#include "config/installation.hpp"
#include "config/spelling.hpp"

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

/// The system's message, as a plugin's author needs it. A plugin that calls into another version of Lamina,
/// or with another library's types, fails to bind before its descriptor can be read.
std::string explained(std::string cause, const fs::path& file) {
  if (const std::string own = file.string() + ": "; cause.starts_with(own)) cause.erase(0, own.size());
  constexpr std::string_view undefined = "undefined symbol: ";
  if (cause.starts_with(undefined)) {
    const std::string symbol = boost::core::demangle(cause.c_str() + undefined.size());
    if (symbol.find("lamina::") == std::string::npos) return "nothing that it links defines " + symbol;
    return fmt::format(
        "it was built for another plugin interface than {} or another standard library than {}, "
        "since it needs {}; rebuild it",
        interface_version, standard_library, symbol);
  }
  const std::string library = cause.substr(0, cause.find(": cannot open shared object file"));
  if (library != cause) return fmt::format("it needs the library {}, which was not found", library);
  return "it cannot be loaded: " + cause;
}

/// The result stays valid, since the library is never unloaded.
const PluginDescriptor* open_library(const fs::path& file) {
  if (!fs::is_regular_file(file)) refuse("there is no such file");
  if (!std::ifstream(file)) refuse("the file cannot be read");
  if (is_cut_short(file)) refuse("the file is cut short");

  namespace mode = boost::dll::load_mode;
  boost::dll::fs::error_code failed;
  // Binding every symbol now turns a missing one into a message, and not a crash at its first use.
  const boost::dll::shared_library library(
      file.string(), mode::rtld_now | mode::rtld_local | static_cast<mode::type>(RTLD_NODELETE), failed);
  if (failed) {
    const char* cause = dlerror();
    refuse(explained(cause != nullptr ? cause : failed.message(), file));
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

/// Such a kernel would never be asked, and nothing would say why.
void check_kernel(const KernelFactory& kernel) {
  const std::vector<std::string> ops = {
      "conv",      "conv_input_grad", "conv_weight_grad", "matmul", "pool",
      "pool_grad", "resample",        "resample_grad",    "map",    "reduce",
      "copy",      "gather",          "gather_grad",      "fused",  "chain"};
  if (std::ranges::count(ops, kernel.op) == 0)
    refuse("it has a kernel for an " + unknown_name("op", kernel.op, ops));
  if (!kernel.make) refuse(fmt::format("its kernel for \"{}\" has no `make`", kernel.op));
}

template <class T>
std::vector<std::string> added_names(const Catalog<T>& extended, const Catalog<T>& earlier) {
  std::vector<std::string> added;
  std::ranges::set_difference(extended.names(), earlier.names(), std::back_inserter(added));
  return added;
}

/// What `extended` has beyond `registry`, a line for each kind.
std::vector<std::string> additions(const Registry& extended, const Registry& registry) {
  std::vector<std::string> lines;
  const auto list = [&](const char* kind, const auto& names) {
    if (!names.empty()) lines.push_back(fmt::format("{}: {}", kind, fmt::join(names, ", ")));
  };
  list("layers", added_names(extended.layers, registry.layers));
  list("losses", added_names(extended.losses, registry.losses));
  list("optimizers", added_names(extended.optimizers, registry.optimizers));
  list("data sources", added_names(extended.data_sources, registry.data_sources));
  list("communicators", added_names(extended.communicators, registry.communicators));
  const std::vector<std::string> own = added_names(extended.backends, registry.backends);
  std::set<std::string> kernels;
  for (const KernelFactory& kernel : std::span(extended.kernels).subspan(registry.kernels.size())) {
    if (std::ranges::count(own, kernel.backend) == 0) kernels.insert(kernel.op + " on " + kernel.backend);
  }
  list("kernels", kernels);
  return lines;
}

/// Registers all of the plugin or none of it.
void register_plugin(const PluginDescriptor& descriptor, Registry& registry, PluginReport& report) {
  Registry extended = registry;
  const std::string failure = failure_of([&] { descriptor.register_with(extended); });
  if (!failure.empty()) refuse("it failed to register: " + failure);
  if (extended.kernels.size() < registry.kernels.size()) refuse("it removed other plugins' kernels");
  std::ranges::for_each(std::span(extended.kernels).subspan(registry.kernels.size()), check_kernel);

  report.backends = added_names(extended.backends, registry.backends);
  report.additions = additions(extended, registry);
  registry = std::move(extended);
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
    register_plugin(*descriptor, registry, report);
  });
  report.available = report.reason.empty();
  return report;
}

}  // namespace

std::string LoadedPlugins::where_looked() const {
  std::string text = "looked for plugins in:";
  for (const fs::path& place : searched) text += "\n  " + place.string();
  return text;
}

std::vector<std::string> LoadedPlugins::refusals() const {
  std::vector<std::string> lines;
  for (const PluginReport& report : reports) {
    if (!report.available)
      lines.push_back(fmt::format("skipped {}: {}", report.path.string(), report.reason));
  }
  return lines;
}

std::vector<fs::path> plugin_folders() {
  std::vector<fs::path> folders = {
      fs::path(boost::dll::program_location().parent_path().string()) / "plugins",
      module_folder() / "plugins"};
  // A program that runs with another user's rights must not load what its caller names.
  if (const char* variable = secure_getenv("LAMINA_PLUGIN_PATH")) {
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
  const auto pass_over = [&](const fs::path& folder, const char* reason) {
    loaded.reports.push_back({.name = folder, .path = folder, .reason = reason});
  };
  for (const fs::path& path : paths) {
    const bool is_folder = fs::is_directory(path, ignored);
    if (is_folder && plugin_files_in(path).empty())
      pass_over(path, "the folder has no file named lamina_*.so");
    load_from(path, is_folder);
  }
  for (const fs::path& folder : folders) {
    if (folder.is_absolute()) {
      load_from(folder, true);
    } else {
      pass_over(folder,
                "a folder on LAMINA_PLUGIN_PATH must be absolute, so that what is loaded never depends on "
                "the working directory");
    }
  }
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
