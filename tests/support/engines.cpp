#include "support/engines.hpp"

#include "runtime/backends.hpp"
#include "runtime/plugins.hpp"

namespace lamina::test {

const Registry& plugin_registry() {
  static const Registry loaded = [] {
    Registry registry;
    for (const PluginReport& report : load_plugins(registry, {}, {LAMINA_PLUGIN_DIR}).reports) {
      if (!report.available) throw Error(Fault::backend, report.path.string() + ": " + report.reason);
    }
    return registry;
  }();
  return loaded;
}

Engine engine_on(const std::string& backend, int threads) {
  return Engine(open_backends(plugin_registry(), {backend}, {.threads = threads}));
}

}  // namespace lamina::test
