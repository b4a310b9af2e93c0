// A third party's plugin: kernels for the CPU, a device that can store halves, layers and a loss. All are
// right, but for the fault that PLANTED_FAULT names.

#include <csignal>
#include <cstdlib>

#include <lamina/plugin.hpp>

#include "planted.hpp"

namespace lamina::test {
namespace {

class PlantedDevice final : public HostDevice {
 public:
  explicit PlantedDevice(const DeviceOptions& options) : precision_(options.precision) {
    if (is_planted("crash_on_opening")) std::raise(SIGSEGV);
  }
  ~PlantedDevice() override {
    if (is_planted("crash_on_closing")) std::abort();
  }

  [[nodiscard]] std::string description() const override { return "convolutions only"; }
  [[nodiscard]] Precision precision() const override { return precision_; }

 private:
  Precision precision_;
};

void register_with(Registry& registry) {
  registry.backends.add(
      "planted",
      {.priority = -1,
       .list = [] { return std::vector<std::string>{"planted"}; },
       .open = [](const DeviceOptions& options) { return std::make_unique<PlantedDevice>(options); }});
  if (!is_planted("no_kernels")) {
    register_planted_kernels(registry, "planted");
    register_planted_kernels(registry, "cpu");
  }
  register_planted_layers(registry);
}

}  // namespace

bool is_planted(std::string_view fault) {
  const char* chosen = std::getenv("PLANTED_FAULT");
  return chosen != nullptr && chosen == fault;
}

}  // namespace lamina::test

LAMINA_PLUGIN("planted", lamina::test::register_with)
