#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"

namespace lamina::cli {
namespace {

void print_text(std::span<const PluginReport> plugins) {
  for (const PluginReport& plugin : plugins) {
    fmt::print("{} ({})\n", printable(plugin.name), printable(plugin.path.string()));
    if (!plugin.available) fmt::print("  unavailable: {}\n", printable(plugin.reason));
    for (const std::string& device : plugin.devices) fmt::print("  {}\n", printable(device));
    for (const std::string& line : plugin.additions) fmt::print("  {}\n", printable(line));
  }
}

void run(Invocation& call) {
  const std::vector<PluginReport> plugins = with_devices(call.registry(), call.plugins().reports);
  call.json() ? print_json(plugins) : print_text(plugins);
  for (const std::filesystem::path& folder : call.plugins().searched)
    call.note("searched " + folder.string());
}

}  // namespace

Command plugins_command() {
  return {.name = "plugins",
          .summary = "Lists the plugins and their devices, and says why one is unavailable.",
          .example = "lamina plugins --plugin build/my_plugin.so",
          .takes_overrides = false,
          .run = run};
}

}  // namespace lamina::cli
