#include <cstdlib>

#include "config/installation.hpp"
#include "runtime/plugins.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

struct PluginFolder {
  [[nodiscard]] fs::path install(const std::string& behaviour,
                                 const char* sample = "libsample_plugin.so") const {
    fs::path file = folder / ("lamina_" + behaviour + ".so");
    fs::copy_file(fs::path(LAMINA_SAMPLE_DIR) / sample, file);
    return file;
  }

  /// Loads the file between two good plugins. It must leave no trace, and they must not notice.
  void require_refusal(const fs::path& file, const std::string& words) {
    const LoadedPlugins loaded = load_plugins(registry, {install("good"), file, install("later")}, {});
    BOOST_TEST_REQUIRE(loaded.reports.size() == 3U);
    const PluginReport& report = loaded.reports[1];
    BOOST_TEST(!report.available);
    BOOST_TEST(contains(report.reason, words), report.reason << " lacks " << words);
    BOOST_TEST((loaded.refusals() == Names{"skipped " + file.string() + ": " + report.reason}));
    BOOST_TEST((registry.backends.names() == Names{"good", "later"}));
    BOOST_TEST((registry.layers.names() == Names{"good", "later"}));
    BOOST_TEST(registry.kernels.size() == 2U);
  }

  TempFolder folder;
  Registry registry;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plugin_loader, PluginFolder)

BOOST_AUTO_TEST_CASE(a_folder_gives_only_files_named_like_plugins) {
  const fs::path good = install("good");
  fs::rename(install("hidden"), folder / "libhidden.so");
  fs::rename(install("backup"), folder / "lamina_backup.so.old");
  const LoadedPlugins loaded = load_plugins(registry, {}, {folder / "absent", folder.path()});
  BOOST_TEST_REQUIRE(loaded.reports.size() == 1U);
  BOOST_TEST(loaded.reports[0].available);
  BOOST_TEST(loaded.reports[0].name == "good");
  BOOST_TEST(loaded.reports[0].path == good);
  BOOST_TEST(contains(loaded.where_looked(), folder / "absent"));
}

BOOST_AUTO_TEST_CASE(a_file_that_is_reached_twice_loads_once) {
  fs::create_symlink(install("good"), folder / "link.so");
  BOOST_TEST(load_plugins(registry, {folder.path(), folder / "link.so"}, {folder.path()}).reports.size() ==
             1U);
}

BOOST_AUTO_TEST_CASE(empty_entries_of_the_path_are_not_the_working_directory) {
  setenv("LAMINA_PLUGIN_PATH", ":/first::/second:", 1);
  const std::vector<fs::path> folders = plugin_folders();
  unsetenv("LAMINA_PLUGIN_PATH");
  const fs::path beside_program = fs::canonical("/proc/self/exe").parent_path() / "plugins";
  BOOST_TEST(
      (folders == std::vector<fs::path>{beside_program, module_folder() / "plugins", "/first", "/second"}));
}

BOOST_AUTO_TEST_CASE(devices_are_listed_only_on_request) {
  const LoadedPlugins loaded =
      load_plugins(registry, {install("good"), install("no_driver"), install("no_device")}, {});
  BOOST_TEST(loaded.reports.at(1).available);
  const std::vector<PluginReport> reports = with_devices(registry, loaded.reports);
  BOOST_TEST((reports[0].devices == Names{"good:0  first", "good:1  second"}));
  BOOST_TEST(reports[0].available);
  BOOST_TEST(!reports[1].available);
  BOOST_TEST(reports[1].reason == "no driver is installed");
  BOOST_TEST(reports[2].reason == "it found no device");
}

BOOST_AUTO_TEST_CASE(a_missing_file) { require_refusal(folder / "absent.so", "no such file"); }

BOOST_AUTO_TEST_CASE(a_folder_without_plugins) {
  require_refusal(folder.write("build/plugins/lamina_below.so", "").parent_path().parent_path(),
                  "no file named");
}

BOOST_AUTO_TEST_CASE(a_file_of_text) {
  require_refusal(folder.write("lamina_text.so", "hello"), "cannot be loaded");
}

BOOST_AUTO_TEST_CASE(half_a_file) {
  const fs::path file = install("half");
  fs::resize_file(file, fs::file_size(file) / 2);
  require_refusal(file, "cut short");
}

BOOST_AUTO_TEST_CASE(some_other_library) {
  require_refusal(install("other", "libsample_library.so"), "not a Lamina plugin");
}

BOOST_AUTO_TEST_CASE(a_missing_dependency) {
  require_refusal(install("orphan", "libsample_orphan.so"), "it needs the library libsample_dependency.so");
}

BOOST_AUTO_TEST_CASE(a_missing_symbol) {
  require_refusal(install("unbound", "libsample_unbound.so"),
                  "nothing that it links defines sample_function");
}

BOOST_AUTO_TEST_CASE(a_plugin_really_built_with_the_old_strings) {
  require_refusal(install("old", "libsample_old_strings.so"), "built with libstdc++ with the pre-C++11 ABI");
}

BOOST_AUTO_TEST_CASE(a_plugin_that_cannot_bind_because_of_its_strings) {
  require_refusal(install("old", "libsample_old_caller.so"), "another standard library than libstdc++");
}

BOOST_AUTO_TEST_CASE(a_kernel_for_no_op) { require_refusal(install("misspells"), "did you mean \"conv\""); }
BOOST_AUTO_TEST_CASE(a_kernel_without_a_factory) { require_refusal(install("forgets"), "has no `make`"); }

BOOST_AUTO_TEST_CASE(a_layer_name_that_is_taken) {
  require_refusal(install("takes_layer_name"), "layer name \"good\" is already taken");
}

BOOST_AUTO_TEST_CASE(a_report_says_what_a_plugin_adds) {
  const LoadedPlugins loaded = load_plugins(registry, {install("guest")}, {});
  BOOST_TEST((loaded.reports.at(0).additions == Names{"layers: guest", "kernels: conv on cpu"}));
}

BOOST_AUTO_TEST_CASE(another_interface_version) { require_refusal(install("newer"), "interface 999"); }
BOOST_AUTO_TEST_CASE(another_descriptor_size) { require_refusal(install("shorter"), "has 8 bytes"); }
BOOST_AUTO_TEST_CASE(another_standard_library) {
  require_refusal(install("other_library"), "built with libother");
}
BOOST_AUTO_TEST_CASE(no_descriptor) { require_refusal(install("null"), "no descriptor"); }
BOOST_AUTO_TEST_CASE(no_name) { require_refusal(install("nameless"), "incomplete"); }
BOOST_AUTO_TEST_CASE(an_exception) {
  require_refusal(install("throws"), "failed to register: out of cheese");
}
BOOST_AUTO_TEST_CASE(a_thrown_number) { require_refusal(install("throws_number"), "not a std::exception"); }

BOOST_AUTO_TEST_CASE(a_backend_name_that_is_taken) {
  require_refusal(install("takes_backend_name"), "backend name \"good\" is already taken");
}

BOOST_AUTO_TEST_CASE(a_plugin_name_that_is_taken) {
  require_refusal(install("takes_plugin_name"), "plugin name \"good\" is already taken");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
