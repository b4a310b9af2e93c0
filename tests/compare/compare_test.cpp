// `lamina compare`, on sound backends and on a plugin with planted faults.

#include <algorithm>
#include <cmath>

#include "formats/npy.hpp"
#include "planted_workspace.hpp"

namespace lamina::test {
namespace {

using boost::unit_test::precondition;

boost::test_tools::assertion_result has_real_models(boost::unit_test::test_unit_id /*unit*/) {
  return std::getenv("LAMINA_TEST_DATA") != nullptr;
}

const Json& layer(const Json& backend, const std::string& name, bool gradient = false) {
  const Json& layers = backend.at("layers");
  const auto found = std::ranges::find_if(
      layers, [&](const Json& each) { return each.at("name") == name && each.at("gradient") == gradient; });
  BOOST_TEST_REQUIRE((found != layers.end()), "no layer " << name);
  return *found;
}

/// Its values pass 65,504 in "large", and are small again after "norm".
constexpr const char* overflowing = R"(model:
  input: [4, 8, 8]
  layers:
    - {type: conv, name: small, channels: 8, kernel: 3, padding: same}
    - {type: add, name: gain, from: [small, small], scale: 200}
    - {type: conv, name: medium, channels: 8, kernel: 3, padding: same}
    - {type: add, name: large, from: [medium, medium], scale: 20000}
    - {type: conv, name: calm, channels: 8, kernel: 3, padding: same}
    - {type: instance_norm, name: norm}
    - {type: conv, name: last, channels: 8, kernel: 1}
    - global_max_pool
    - flatten
)";

struct CompareFixture : PlantedWorkspace {
  Json agreed(const std::string& arguments) {
    const Outcome outcome = lamina("compare --json " + arguments);
    BOOST_TEST_REQUIRE(outcome.status == 0, arguments << ": " << outcome.err);
    Json result = Json::parse(outcome.out);
    BOOST_TEST(result.at("agree") == true);
    BOOST_TEST(result.at("first_mismatch").is_null());
    return result;
  }

  /// Checks the diagnosis of an overflow, and that the pins which it suggests cure it.
  void require_overflow_on(const std::string& backend, const std::string& first) {
    write("overflow.yaml", overflowing);
    const std::string command = "compare overflow.yaml --backends " + backend;
    const Json result = report("none", command, 5);
    BOOST_TEST(result.at("cause") == "overflow");
    BOOST_TEST(result.at("first_mismatch") == first);
    BOOST_TEST(mentions(result.at("detail"), "65504"));
    BOOST_TEST(result.at("backends").at(0).at("top_class_changed") == true);
    const std::string pins = result.at("pins");
    BOOST_TEST(!mentions(pins, "medium"), pins);
    BOOST_TEST(report("none", command + " '" + pins + "'", 0).at("agree") == true);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(compare, CompareFixture)

BOOST_AUTO_TEST_CASE(sound_backends_agree_on_the_users_own_tensor) {
  write_npy(*this / "x.npy", random_tensor({3, 1, 8, 8}, 1));
  const Json result = agreed("net.yaml x.npy --backends cpu,reference");
  BOOST_TEST(result.at("input_shape") == Json({3, 1, 8, 8}));
  const Json& cpu = result.at("backends").at(0);
  BOOST_TEST(cpu.at("top_class_changed") == false);
  BOOST_TEST(cpu.at("software_renderer") == false);
  for (const char* cost : {"startup_ms", "run_ms", "compute_ms", "transfer_ms", "gflops", "memory_bytes"})
    BOOST_TEST(cpu.at(cost) > 0, cost);
  for (const char* figure : {"ms", "error", "own_error"}) {
    BOOST_TEST(layer(cpu, "conv").at("unfused").at(figure) > 0, figure);
    BOOST_TEST(layer(cpu, "conv").at("fused").at(figure) > 0, figure);
  }
  BOOST_TEST(layer(cpu, "bn").at("fused").at("fused_into") == "conv");
  BOOST_TEST(layer(result.at("backends").at(1), "head").at("unfused").at("error") == 0);
}

BOOST_AUTO_TEST_CASE(a_wrong_border_is_blamed_on_its_layer_alone) {
  const Json result = report("border", "compare three.yaml --backends reference,cpu", 5);
  BOOST_TEST(result.at("agree") == false);
  BOOST_TEST(result.at("first_mismatch") == "second");
  BOOST_TEST(result.at("cause") == "wrong kernel");
  BOOST_TEST(mentions(result.at("detail"), "conv (planted) on cpu"), result.at("detail"));
  BOOST_TEST(mentions(result.at("detail"), "all on the border"));
  BOOST_TEST(result.at("backends").at(0).at("agree") == true);
  const Json& after = layer(result.at("backends").at(1), "third").at("unfused");
  BOOST_TEST(after.at("error") > 1e-3);
  BOOST_TEST(after.at("own_error") < 1e-6);

  BOOST_TEST(result.at("pins") == R"(model.pins={"second": {backend: reference}})");
  const std::string pins = result.at("pins");
  BOOST_TEST(report("border", "compare three.yaml --backends cpu '" + pins + "'", 0).at("agree") == true);
  BOOST_TEST(report("border", "compare three.yaml --backends planted@fp16+cpu", 5).at("cause") ==
             "wrong kernel");
}

BOOST_AUTO_TEST_CASE(a_pin_keeps_the_precision_at_which_its_backend_agreed) {
  const std::string command = "compare three.yaml --backends planted@fp16+cpu";
  const std::string pins = report("border", command, 5).at("pins");
  BOOST_TEST(pins == R"(model.pins={"second": {backend: reference, precision: fp32}})");
  BOOST_TEST(report("border", command + " '" + pins + "'", 0).at("agree") == true);
}

BOOST_AUTO_TEST_CASE(a_layer_is_judged_at_the_precision_that_it_is_pinned_to) {
  write_npy(*this / "large.npy", random_tensor({1, 3, 12, 12}, 1, -1e7, 1e7));
  const Json result =
      report("border",
             "compare three.yaml large.npy --backends planted@fp16+cpu "
             "'model.pins={first: {precision: fp32}, second: {precision: fp32}, third: {precision: fp32}}'",
             5);
  BOOST_TEST(result.at("first_mismatch") == "second");
  BOOST_TEST(result.at("cause") == "wrong kernel");
}

BOOST_AUTO_TEST_CASE(an_underflow_of_halves_is_named) {
  write(
      "faint.yaml",
      "model: {input: [3, 6, 6], layers: [{type: conv, name: faint, channels: 4, kernel: 3, bias: false}]}");
  write_npy(*this / "faint.npy", random_tensor({1, 3, 6, 6}, 1, -1e-8, 1e-8));
  const Json result = report("none", "compare faint.yaml faint.npy --backends planted@fp16+cpu", 5);
  BOOST_TEST(mentions(result.at("detail"), "layer \"faint\" underflow"), result.at("detail"));
  BOOST_TEST(layer(result.at("backends").at(0), "faint").at("unfused").at("own_error") > 0.5);
}

BOOST_AUTO_TEST_CASE(what_cannot_be_compared_or_written_is_refused_first) {
  HostTensor input = random_tensor({1, 3, 12, 12}, 1);
  input.set(40, NAN);
  write_npy(*this / "nan.npy", input);
  expect_failure(lamina("compare three.yaml nan.npy --backends cpu"), 3, {"the input has a NaN"});
  write("huge.yaml",
        "model: {input: [3, 12, 12], layers: [relu, {type: add, name: sum, from: [input, input], scale: "
        "1e30}]}");
  write_npy(*this / "huge.npy", random_tensor({1, 3, 12, 12}, 1, -1e30, 1e30));
  expect_failure(lamina("compare huge.yaml huge.npy --backends cpu"), 3, {"even the reference", "\"sum\""});
  expect_failure(lamina("compare three.yaml --backends cpu --html absent/page.html"), 2,
                 {"there is no folder"});
}

BOOST_AUTO_TEST_CASE(a_saved_case_replays) {
  const Outcome outcome =
      planted("border", "compare three.yaml --backends cpu --save-case \"it's.safetensors\"");
  expect_failure(outcome, 5, {"layer \"second\"", "replay it with: "});
  const std::size_t start = outcome.err.find("with: ") + 6;
  const std::string command = outcome.err.substr(start, outcome.err.find('\n', start) - start);
  const Outcome replay = with_fault("border", command);
  BOOST_TEST(replay.status == 5);
  BOOST_TEST(mentions(replay.out, "it's.safetensors: fused: result 0, f32 [1, 8, 10, 10]"), replay.out);
  BOOST_TEST(mentions(with_fault("none", command).out, "1 passed, 0 failed"));
}

BOOST_AUTO_TEST_CASE(a_wrong_weight_gradient_shows_only_in_training) {
  const std::string command = "compare three.yaml --backends cpu";
  BOOST_TEST(report("weight_gradient", command, 0).at("agree") == true);
  const Json result = report("weight_gradient", command + " --train", 5);
  BOOST_TEST(result.at("first_mismatch") == "third");
  BOOST_TEST(result.at("in_gradient") == true);
  BOOST_TEST(mentions(result.at("detail"), "conv_weight_grad"));
}

BOOST_AUTO_TEST_CASE(a_fault_of_the_fused_plan_alone) {
  const Json result = report("fusion", "compare three.yaml --backends cpu", 5);
  BOOST_TEST(result.at("first_mismatch") == "first");
  BOOST_TEST(result.at("only_fused") == true);
  BOOST_TEST(layer(result.at("backends").at(0), "head").at("unfused").at("error") < 1e-5);
}

BOOST_AUTO_TEST_CASE(a_write_past_the_end) {
  const Json result = report("overrun", "compare three.yaml --backends cpu", 5);
  BOOST_TEST(result.at("first_mismatch") == "third");
  BOOST_TEST(mentions(result.at("detail"), "wrote outside"));
}

BOOST_AUTO_TEST_CASE(an_overflow_of_halves) {
  // On this device only convolutions store halves.
  require_overflow_on("planted@fp16+cpu", "calm");
}

BOOST_AUTO_TEST_CASE(an_overflow_of_halves_in_opencl, *precondition(has_opencl)) {
  require_overflow_on("opencl@fp16", "large");
  BOOST_TEST(agreed("overflow.yaml --backends opencl").at("backends").at(0).at("software_renderer") ==
             mentions(succeed("plugins"), "(software renderer)"));
}

BOOST_AUTO_TEST_CASE(cancellation_is_rounding_and_no_wrong_kernel) {
  // The second convolution gives nearly what the first does, and the difference is the output.
  write("cancel.yaml", R"(model:
  input: [4, 8, 8]
  layers:
    - {type: conv, name: one, channels: 4, kernel: 3, bias: false}
    - {type: add, name: nudged, from: [input, input], scale: 0.001}
    - {type: conv, name: other, channels: 4, kernel: 3, bias: false, share: one}
    - {type: add, name: difference, from: [one, other], scale: -1}
)");
  const Json result = report("none", "compare cancel.yaml --backends planted@fp16+cpu", 5);
  BOOST_TEST(result.at("cause") == "rounding");
  BOOST_TEST(result.at("first_mismatch") == "difference");
  BOOST_TEST(report("none", "compare cancel.yaml --backends planted@fp16+cpu --tolerance 1", 0).at("agree") ==
             true);
}

BOOST_AUTO_TEST_CASE(gradients_raise_no_false_alarm) {
  // The gradient of a bias before a batch norm is zero but for rounding.
  const Json result = agreed("net.yaml --backends cpu --train model.layers.0.bias=true");
  BOOST_TEST(layer(result.at("backends").at(0), "conv", true).at("unfused").at("own_error") < 2e-5);
  for (const std::string config : {"fashion-mnist.yaml", "models/resnet20.yaml"}) {
    const Json cpu =
        agreed("'" LAMINA_SOURCE_DIR "/configs/" + config + "' --backends cpu --train").at("backends")[0];
    BOOST_TEST(cpu.at("gradient_error") > 0);
    BOOST_TEST(cpu.at("gradient_error") < 5e-2);
  }
}

BOOST_AUTO_TEST_CASE(a_detectors_boxes_are_compared, *precondition(has_real_models)) {
  const std::string arguments =
      R"("$LAMINA_TEST_DATA/darknet/yolo-fastest-1.1.cfg" "$LAMINA_TEST_DATA/photos/dog.jpg" --size 160 --backends cpu)";
  BOOST_TEST(agreed(arguments).at("backends").at(0).at("boxes_changed") == false);
  BOOST_TEST(report("fusion", "compare " + arguments, 5).at("backends").at(0).at("boxes_changed") == true);
}

BOOST_AUTO_TEST_CASE(a_config_describes_the_whole_run) {
  write_npy(*this / "data/x.npy", random_tensor({2, 3, 12, 12}, 1));
  write("data/run.yaml",
        "include: ../three.yaml\ncompare: {backends: [cpu, reference], input: x.npy, train: true, html: "
        "page.html}");
  const Json result = agreed("data/run.yaml");
  BOOST_TEST(result.at("backends").size() == 2U);
  BOOST_TEST(result.at("input_shape").at(0) == 2);
  BOOST_TEST(mentions(read("data/page.html"), "Loss and gradients on x.npy"));
  BOOST_TEST(agreed("data/run.yaml --backends cpu").at("backends").size() == 1U);
  succeed("inspect data/run.yaml");
  agreed("'" LAMINA_SOURCE_DIR "/configs/compare.yaml' --backends cpu");
}

BOOST_AUTO_TEST_CASE(the_page_stands_alone_and_keeps_names_as_text) {
  const Outcome outcome =
      planted("border", "compare three.yaml --backends cpu --html page.html 'model.layers.2.name=<script>&'");
  BOOST_TEST(outcome.status == 5);
  const std::string page = read("page.html");
  BOOST_TEST(mentions(page, "first disagrees with reference in layer &#34;&#60;script&#62;&#38;&#34;"));
  BOOST_TEST(mentions(page, "<svg"));
  for (const char* banned : {"<script", "http://", "https://", "nan,"})
    BOOST_TEST(!mentions(page, banned), banned);
}

BOOST_AUTO_TEST_CASE(wrong_calls_get_their_cause_and_overwrite_nothing) {
  const std::string command = "compare three.yaml --backends cpu ";
  expect_failure(lamina("compare three.yaml"), 2, {"--backends cpu,"});
  expect_failure(lamina("compare three.yaml --backends cpu,absent"), 4, {"absent"});
  expect_failure(planted("none", "compare three.yaml --backends planted"), 4, {"map", "planted+cpu"});
  expect_failure(lamina(command + "--train --precision fp16"), 2, {"inference only"});
  expect_failure(lamina(command + "compare.tolerence=1"), 2, {"did you mean \"tolerance\""});
  expect_failure(lamina(command + "absent.png"), 3, {"absent.png"});
  expect_failure(lamina(command + "--html net.yaml"), 2, {".html"});
  succeed("export three.yaml model.safetensors");
  expect_failure(lamina(command + "--save-case model.safetensors"), 2, {"not a saved case"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
