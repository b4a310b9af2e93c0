#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"

namespace lamina::cli {
namespace {

void run(Invocation& call) {
  const std::vector<ShippedConfig> configs = shipped_configs();
  if (call.json()) {
    print_json(configs);
    return;
  }
  Table table({{"config"}, {"what it is"}});
  for (const ShippedConfig& config : configs) table.add({config.name, config.summary});
  table.print();
  call.note("These names work from any folder, as in `lamina train configs/regression-3d.yaml`.");
  call.note("The files are in " + shipped_config_folder().string());
}

}  // namespace

Command configs_command() {
  return {.name = "configs",
          .summary = "Lists the recipes and networks that come with Lamina.",
          .example = "lamina configs",
          .takes_overrides = false,
          .run = run};
}

}  // namespace lamina::cli
