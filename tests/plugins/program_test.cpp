// What a user of the program sees of plugins, and of the shipped configs.

#include "cli/workspace.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

struct UsersFolder : Workspace {
  void install(const fs::path& name, const char* sample = "libsample_plugin.so") {
    fs::create_directories((path() / name).parent_path());
    fs::copy_file(fs::path(LAMINA_SAMPLE_DIR) / sample, path() / name);
  }

  [[nodiscard]] Outcome with_path(const std::string& path, const std::string& arguments) {
    return shell("LAMINA_PLUGIN_PATH=" + path + " '" LAMINA_PROGRAM "' " + arguments);
  }
};

Index occurrences(const std::string& text, const std::string& part) {
  Index count = 0;
  for (std::size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(plugins_in_the_program, UsersFolder)

BOOST_AUTO_TEST_CASE(a_refused_plugin_gets_one_message_and_stops_nothing) {
  install("mine/lamina_newer.so");
  const auto run = [&](const std::string& arguments, int status) {
    const Outcome outcome = lamina(arguments + " --plugin mine");
    BOOST_TEST(outcome.status == status, outcome.err);
    BOOST_TEST(occurrences(outcome.out + outcome.err, "interface 999") == 1,
               arguments << ": " << outcome.err);
  };
  run("inspect bare.yaml", 0);
  run("plugins", 0);
  run("bench bare.yaml --backend newer", 4);
  run("inspect bare.yaml model.layers.2=newer", 2);
}

BOOST_AUTO_TEST_CASE(nothing_loads_from_the_working_directory) {
  install("lamina_here.so");
  install("plugins/lamina_below.so");
  install("lamina/plugins/lamina_deeper.so");
  for (const char* entries : {"", "::", ".", "plugins:./plugins"}) {
    const Outcome outcome = with_path(entries, "plugins");
    BOOST_TEST(outcome.status == 0);
    BOOST_TEST(occurrences(outcome.out, ":0  first") == 0, entries << ": " << outcome.out);
  }
  BOOST_TEST(occurrences(with_path(".", "inspect bare.yaml").err, "must be absolute") == 1);
  BOOST_TEST(occurrences(with_path("\"$PWD/plugins\"", "plugins").out, "below:0  first") == 1);
}

BOOST_AUTO_TEST_CASE(a_plugins_library_is_not_taken_from_the_working_directory) {
  install("mine/lamina_orphan.so", "libsample_orphan.so");
  install("libsample_dependency.so", "libsample_dependency.so");
  BOOST_TEST(occurrences(succeed("plugins --plugin mine"), "it needs the library libsample_dependency.so") ==
             1);
}

BOOST_AUTO_TEST_CASE(a_model_cannot_ask_for_a_plugin) {
  install("lamina_good.so");
  const std::string file = path() / "lamina_good.so";
  expect_failure(lamina("inspect bare.yaml 'plugins=[" + file + "]'"), 2, {"unknown", "plugins"});
  expect_failure(lamina("inspect bare.yaml model.layers.2=good"), 2, {"\"good\"", "load that with --plugin"});
  for (const std::string& backend : {std::string("good"), file})
    expect_failure(lamina("bench bare.yaml 'backends=[" + backend + "]'"), 4, {"no plugin provides"});
}

BOOST_AUTO_TEST_CASE(shipped_configs_are_found_from_any_folder) {
  BOOST_TEST(occurrences(succeed("configs"), "configs/models/lenet.yaml") == 1);
  BOOST_TEST(occurrences(succeed("configs --json"), R"("name":"configs/cifar10.yaml")") == 1);
  const std::string lenet = R"("parameters":61706)";
  write("mine/included.yaml", "include: configs/models/lenet.yaml");
  write("mine/imported.yaml", "model: {import: configs/models/lenet.yaml}");
  for (const std::string model : {"configs/models/lenet.yaml", "mine/included.yaml", "mine/imported.yaml"})
    BOOST_TEST(occurrences(succeed("inspect --json " + model), lenet) == 1, model);
  expect_failure(lamina("inspect configs/absent.yaml"), 2, {"configs/absent.yaml: cannot read it"});

  write("configs/models/lenet.yaml", read("bare.yaml"));
  BOOST_TEST(succeed("inspect configs/models/lenet.yaml") == succeed("inspect bare.yaml"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
