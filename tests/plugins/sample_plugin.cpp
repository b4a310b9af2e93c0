// A plugin that behaves, well or badly, as its file's name says: lamina_throws.so throws.

#include <filesystem>

#include <dlfcn.h>

#include <lamina/plugin.hpp>

namespace {

const std::string& behaviour() {
  static const std::string name = [] {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&behaviour), &self);
    return std::filesystem::path(self.dli_fname).stem().string().substr(std::string_view("lamina_").size());
  }();
  return name;
}

std::vector<std::string> list_devices() {
  if (behaviour() == "no_driver") throw lamina::Error(lamina::Fault::backend, "no driver is installed");
  if (behaviour() == "no_device") return {};
  return {"first", "second"};
}

void register_with(lamina::Registry& registry) {
  registry.backends.add(behaviour(), {.list = list_devices});
  registry.layers.add(behaviour(), {});
  registry.kernels.push_back(
      {.backend = behaviour() == "guest" ? "cpu" : behaviour(),
       .op = behaviour() == "misspells" ? "cnov" : "conv",
       .make = [](const lamina::Node&, lamina::Device&) { return lamina::decline("no"); }});
  if (behaviour() == "forgets") registry.kernels.back().make = nullptr;
  if (behaviour() == "takes_layer_name") registry.layers.add("good", {});
  if (behaviour() == "throws") throw std::runtime_error("out of cheese");
  if (behaviour() == "throws_number") throw 7;
  if (behaviour() == "takes_backend_name") registry.backends.add("good", {});
}

}  // namespace

extern "C" const lamina::PluginDescriptor* lamina_plugin() {
  static lamina::PluginDescriptor descriptor{sizeof(descriptor), lamina::interface_version,
                                             lamina::standard_library, behaviour().c_str(), register_with};
  if (behaviour() == "newer") descriptor.interface_version = 999;
  if (behaviour() == "shorter") descriptor.struct_size = 8;
  if (behaviour() == "other_library") descriptor.standard_library = "libother";
  if (behaviour() == "nameless") descriptor.name = nullptr;
  if (behaviour() == "takes_plugin_name") descriptor.name = "good";
  return behaviour() == "null" ? nullptr : &descriptor;
}
