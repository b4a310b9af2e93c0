// Pins, and what `lamina inspect` shows of them.

#include <algorithm>

#include "planted_workspace.hpp"

namespace lamina::test {
namespace {

using Names = std::set<std::string>;

struct PinsFixture : PlantedWorkspace {
  Json steps(const std::string& arguments) { return report("none", "inspect " + arguments, 0).at("steps"); }

  /// Where the steps of a layer, or of one of its tensors, run. Conversions lie with their sources.
  static Names backends_of(const Json& steps, const std::string& layer) {
    Names backends;
    for (const Json& step : steps) {
      if (step.at("layer") == layer && step.at("op") != "copy")
        backends.insert(step.at("backend").get<std::string>());
    }
    return backends;
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pins, PinsFixture)

BOOST_AUTO_TEST_CASE(gradients_and_updates_follow_their_layer) {
  const Json plan = steps("three.yaml --train --backend cpu,reference model.layers.2.backend=reference");
  BOOST_TEST((backends_of(plan, "second") == Names{"reference"}));
  BOOST_TEST((backends_of(plan, "second.weight") == Names{"reference"}));
  BOOST_TEST((backends_of(plan, "third") == Names{"cpu"}));
  BOOST_TEST(std::ranges::any_of(plan, [](const Json& step) {
    return step.at("op") == "conv_input_grad" && step.at("backend") == "reference";
  }));
}

BOOST_AUTO_TEST_CASE(a_block_passes_its_pin_on_and_a_name_overrules_it) {
  write("blocks.yaml", R"(model:
  input: [2, 6, 6]
  blocks:
    pair:
      layers:
        - {type: conv, name: a, channels: 2, kernel: 1}
        - {type: conv, name: b, channels: 2, kernel: 1, backend: cpu}
  layers:
    - {type: pair, name: stage, repeat: 2, backend: reference}
  pins: {stage.1: {backend: cpu}}
)");
  const Json plan = steps("blocks.yaml --backend cpu,reference");
  BOOST_TEST((backends_of(plan, "stage.0.a") == Names{"reference"}));
  BOOST_TEST((backends_of(plan, "stage.0.b") == Names{"cpu"}));
  BOOST_TEST((backends_of(plan, "stage.1.a") == Names{"cpu"}));
}

BOOST_AUTO_TEST_CASE(a_precision_opens_the_listed_device_again) {
  const Json plan = steps("three.yaml --backend planted@fp16,cpu model.layers.2.precision=fp32");
  BOOST_TEST((backends_of(plan, "first") == Names{"planted", "cpu"}));
  BOOST_TEST((backends_of(plan, "second") == Names{"planted@fp32", "cpu"}));
  BOOST_TEST((backends_of(plan, "third") == Names{"planted", "cpu"}));
}

BOOST_AUTO_TEST_CASE(a_pin_that_cannot_be_met_is_an_error_in_every_command) {
  write("pinned.yaml", "include: net.yaml\nmodel:\n  pins: {conv: {backend: reference}}\n");
  for (const std::string command : {"train", "bench", "inspect"}) {
    expect_failure(lamina(command + " pinned.yaml --backend cpu"), 4,
                   {"pinned.yaml:3:", "layer \"conv\" is pinned to \"reference\"", "list it too"});
  }
  expect_failure(lamina("bench net.yaml --backend cpu model.layers.0.precision=fp16"), 4,
                 {"fp32 or bf16 only"});
  expect_failure(planted("none", "train net.yaml --backend planted,cpu model.layers.0.precision=fp16"), 4,
                 {"inference only"});
  expect_failure(planted("none", "bench net.yaml --backend planted,cpu model.layers.1.backend=planted"), 4,
                 {"layer \"bn\"", "cpu: the layer is pinned elsewhere"});
  expect_failure(lamina("inspect net.yaml model.layers.0.precision=fp61"), 2, {"fp16"});
  expect_failure(lamina("inspect net.yaml model.pins.cnov.backend=cpu"), 2, {"did you mean \"conv\""});
  expect_failure(lamina("inspect net.yaml model.pins.conv.backnd=cpu"), 2, {"did you mean \"backend\""});
}

BOOST_AUTO_TEST_CASE(a_trained_file_runs_without_the_pinned_backend) {
  const Json trained = Json::parse(
      succeed("train net.yaml --out run --json --backend cpu,reference model.layers.0.backend=reference"));
  const Json scored = Json::parse(succeed("eval run/last.safetensors --json --backend cpu"));
  BOOST_TEST(scored.at("loss").get<double>() == trained.at("loss").get<double>(),
             boost::test_tools::tolerance(1e-4));
}

BOOST_AUTO_TEST_CASE(inspect_shows_groups_transfers_and_reasons) {
  const Json fused = Json::parse(succeed("inspect net.yaml --backend cpu --json")).at("steps");
  BOOST_TEST(std::ranges::count(fused, Json({"conv", "bn", "2", "3"}),
                                [](const Json& step) { return step.at("layers"); }) == 1,
             fused);

  const Json plan =
      steps("three.yaml --backend planted,cpu --dot plan.dot 'model.layers.0.name=a\"b\\N&lt;'");
  const auto transfer = std::ranges::find(plan, "transfer", [](const Json& step) { return step.at("op"); });
  BOOST_TEST_REQUIRE((transfer != plan.end()));
  BOOST_TEST(transfer->at("from") == "planted");
  BOOST_TEST(transfer->at("backend") == "cpu");
  BOOST_TEST(transfer->at("bytes") == 8 * 10 * 10 * 4);
  const std::string graph = read("plan.dot");
  for (const char* phrase : {R"(label="a\"b\\N&amp;lt;\nconv: planted\nplanted")", "planted to cpu",
                             "end0 -> step", "-> end1", "declined by planted: no kernel for this op"})
    BOOST_TEST(mentions(graph, phrase), phrase << " is not in " << graph);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
