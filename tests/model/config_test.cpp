#include <boost/test/unit_test.hpp>
#include <fmt/core.h>

#include "formats/config_file.hpp"
#include "formats/yaml.hpp"
#include "model/helpers.hpp"
#include "support/temp_folder.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

template <class T>
T read(const std::string& value, const Range& range = {}) {
  return Options(yaml("key: " + value)).get<T>("key", range);
}

template <class T>
std::string refusal(const std::string& value, const Range& range = {}) {
  return error_of([&] { read<T>(value, range); });
}

void check_same(const Setting& actual, const std::string& expected) {
  BOOST_TEST(yaml_text(actual) == yaml_text(yaml(expected)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(config)

BOOST_AUTO_TEST_CASE(values_read_as_people_write_them) {
  BOOST_TEST(read<double>("5e-4") == 5e-4);
  BOOST_TEST(read<double>("+.5") == 0.5);
  BOOST_TEST(read<Index>("010") == 10);
  BOOST_TEST(read<Index>("1e5") == 100000);
  BOOST_TEST(read<Index>("9007199254740993") == 9007199254740993);
  BOOST_TEST(read<bool>("True"));
  BOOST_TEST(!read<bool>("no"));
  BOOST_TEST(read<Shape>("3") == Shape{3});
  BOOST_TEST(read<Shape>("[3, 5]") == (Shape{3, 5}));
  BOOST_TEST(read<std::string>("a\u00a0b # \u00a0") == "a\u00a0b");
  BOOST_TEST(Options(yaml("key:")).get_or("key", 7) == 7);
  check_same(yaml("\xEF\xBB\xBF"
                  "a: 1  \r\n\r\nb: [x]"),
             "{a: 1, b: [x]}");
}

BOOST_AUTO_TEST_CASE(wrong_values_get_place_and_cause) {
  BOOST_TEST(refusal<Index>("1.5") == R"(net.yaml:1:6: "key" must be a whole number, not "1.5")");
  BOOST_TEST(refusal<double>("0,5") == R"(net.yaml:1:6: "key" must be a number, not "0,5")");
  BOOST_TEST(refusal<double>("nan") == R"(net.yaml:1:6: "key" must be a number, not "nan")");
  BOOST_TEST(refusal<double>("+-1") == R"(net.yaml:1:6: "key" must be a number, not "+-1")");
  BOOST_TEST(refusal<double>("'1'") == R"(net.yaml:1:6: "key" must be a number, not the string "1")");
  BOOST_TEST(refusal<bool>("1") == R"(net.yaml:1:6: "key" must be true or false, not "1")");
  BOOST_TEST(refusal<std::string>("[a]") == R"(net.yaml:1:6: "key" must be a string, not a list)");
  BOOST_TEST(refusal<Shape>("[1, 0]", positive) == R"(net.yaml:1:10: "key" must be above 0, not "0")");
  BOOST_TEST(refusal<double>("1", zero_to_below_one) ==
             R"(net.yaml:1:6: "key" must be at least 0 and below 1, not "1")");
  check_error([] { read<int>("3e9"); }, "fits 32 bits");
  BOOST_TEST(refusal<int>("") == R"(net.yaml:1:1: missing option "key")");
}

BOOST_AUTO_TEST_CASE(keys_that_nobody_reads_are_refused) {
  const auto read_train = [](const std::string& text) {
    return error_of([&] {
      Options config(yaml(text));
      std::ignore = config.section("train").find<int>("epochs");
      config.finish();
    });
  };
  BOOST_TEST(read_train("train:\n  epohcs: 1") ==
             R"(net.yaml:2:3: train: unknown option "epohcs"; did you mean "epochs"?)");
  BOOST_TEST(read_train("colour: red") == R"(net.yaml:1:1: unknown option "colour"; expected one of: train)");
  BOOST_TEST(read_train("train: 5") == R"(net.yaml:1:8: train: expected keys and values, not "5")");
}

BOOST_AUTO_TEST_CASE(anchors_and_merge_keys_expand) {
  const Setting config = yaml("a: &a {x: 1, y: 2}\nb: &b {x: 3, z: 4}\nc: {<<: [*a, *b], y: 5}\nd: *b");
  check_same(*config.find("c"), "{y: 5, x: 1, z: 4}");
  check_same(*config.find("d"), "{x: 3, z: 4}");
}

BOOST_AUTO_TEST_CASE(bad_yaml_is_refused) {
  std::string doubling = "a0: &a0 [x, x]\n";
  for (int level = 1; level < 40; ++level) {
    doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  }
  const std::map<std::string, std::string> cases = {
      {"a: 1\nb: 2\na: 3", R"(net.yaml:3:1: duplicate key "a"; the first is on line 1)"},
      {"a: [1, 2\nb: 3", "invalid YAML"},
      {"a:\n\tb: 1", "indent with spaces"},
      {"# note\ra: 1\rb: 2", "net.yaml: its lines end in CR alone"},
      {"a: 1\nb:\u00a02", "net.yaml:2:3: this is a non-breaking space"},
      {"a:\n\u00a0 b: 2", "net.yaml:2:1: this is a non-breaking space"},
      {"a: &a [*a]", "net.yaml:1:8: an alias cannot be a part of its own anchor"},
      {"a: {<<: 1}", "takes a map"},
      {"a: !include b", "is not supported"},
      {"[1]: 2", "a key must be a name"},
      {"a: 1\n---\nb: 2", "after the end of the document"},
      {",", "after the end of the document"},
      {std::string(100, '[') + std::string(100, ']'), "nested more than 64"},
      {doubling, "expands to more than 64 MiB"},
  };
  for (const auto& bad : cases) check_error([&] { std::ignore = yaml(bad.first); }, bad.second);
}

BOOST_AUTO_TEST_CASE(written_yaml_reads_back) {
  const std::vector<std::string> names = {"null", "1", "a: b", "it's \"x\"", "", "línea\n二", "$x", " # "};
  Setting config = yaml("{rate: 5e-4, none: null, empty: {}, layers: [relu, {kernel: [1, -3]}]}");
  config.set("names", Setting::strings(names));
  Options back(yaml(yaml_text(config)));
  BOOST_TEST(back.get<std::vector<std::string>>("names") == names);
  BOOST_TEST(back.get<double>("rate") == 5e-4);
  BOOST_TEST(!back.has("none"));
  BOOST_TEST(back.raw("layers")->items.at(1).find("kernel")->items.at(1).text == "-3");
}

BOOST_AUTO_TEST_CASE(a_config_lies_over_what_it_includes) {
  TempFolder folder;
  folder.write("parts/base.yaml", "a: {x: 1, y: [1, 2]}\nb: {type: sgd, momentum: 0.9}\nc: {type: t, k: 1}");
  const auto file =
      folder.write("top.yaml", "include: parts/base.yaml\na: {y: [3]}\nb: {type: adam}\nc: {m: 2}");
  check_same(load_config(file), "{a: {x: 1, y: [3]}, b: {type: adam}, c: {type: t, k: 1, m: 2}}");
}

BOOST_AUTO_TEST_CASE(epochs_replace_the_steps_below_them) {
  TempFolder folder;
  const auto base = folder.write("base.yaml", "train: {steps: 9}");
  check_same(load_config(folder.write("top.yaml", "include: base.yaml\ntrain: {epochs: 2}")),
             "train: {epochs: 2}");
  check_same(load_config(base, {"train.epochs=2"}), "train: {epochs: 2}");
  check_same(load_config(base, {"train={epochs: 2}"}), "train: {epochs: 2}");
  check_same(load_config(base, {"train.epochs=null"}), "train: {steps: 9, epochs: null}");
}

BOOST_AUTO_TEST_CASE(paths_start_from_where_they_were_written) {
  TempFolder folder;
  folder.write("parts/base.yaml", "data: {included: a}");
  const auto file = folder.write("top.yaml", "include: parts/base.yaml\ndata: {own: b}");
  Options config(load_config(file, {"data.typed=c"}));
  Options& data = config.section("data");
  BOOST_TEST(data.get<fs::path>("included") == folder / "parts/a");
  BOOST_TEST(data.get<fs::path>("own") == folder / "b");
  BOOST_TEST(data.get<fs::path>("typed") == fs::current_path() / "c");

  Options moved(load_config(folder.write("elsewhere/config.yaml", yaml_text(config.resolved()))));
  BOOST_TEST(moved.section("data").get<fs::path>("included") == folder / "parts/a");
}

BOOST_AUTO_TEST_CASE(bad_files_and_includes_are_refused) {
  TempFolder folder;
  const auto check = [&](const std::string& text, const std::string& part) {
    check_error([&] { std::ignore = load_config(folder.write("a.yaml", text)); }, part);
  };
  folder.write("b.yaml", "include: ./a.yaml");
  check("include: b.yaml", "a.yaml includes itself");
  check("\ninclude: c.yaml", "a.yaml:2:10: cannot include");
  check("include: {a: b}", "must be a path");
  check("# nothing", "a.yaml: the config is empty");
  check("- 1", "keys and values");
  check(std::string(5 << 20, ' '), "larger than 4 MiB");
  check_error([&] { std::ignore = load_config(folder.path()); }, "cannot read it");
}

BOOST_AUTO_TEST_CASE(overrides_reach_into_maps_and_lists) {
  Setting config = yaml("{a: {x: 1}, list: [relu, {k: 1}], loss: mse}");
  for (const char* assignment : {"a.x=2", "a.y=[3, 4]", "list.1.k=5", "loss.weight=6", "b.c=x=y"}) {
    apply_override(config, assignment);
  }
  check_same(config,
             "{a: {x: 2, y: [3, 4]}, list: [relu, {k: 5}], loss: {type: mse, weight: 6}, b: {c: x=y}}");
  check_error([&] { apply_override(config, "list.2.k=1"); }, "no position in a list of 2");
  check_error([&] { apply_override(config, "a.x"); }, "expected KEY=VALUE");
  BOOST_TEST(error_of([&] { std::ignore = Options(config).section("b").get<int>("c"); }) ==
             R"(argument "b.c=x=y": b: "c" must be a whole number, not "x=y")");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
