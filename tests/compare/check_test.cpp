// `lamina check` on a real plugin, with one planted fault at a time.

#include "planted_workspace.hpp"

namespace lamina::test {
namespace {

/// In their order of running: a stride of 1, a stride of 2, and then twice a stride of 1.
const std::string four_cases =
    " --filter 'conv/1x16x6x5 ' --filter 'conv/1x16x7x6 to 3 ' --filter 'conv/3x16x7x7 '"
    " --filter 'conv_weight_grad/3x16x7x7 '";
const std::string strided_case = "conv/1x16x7x6 to 3 k1x1 s2x2";

struct CheckFixture : PlantedWorkspace {
  void require_one_failure(const std::string& fault, const std::string& name, const std::string& words) {
    const Json result =
        report(fault, (fault == "hang" ? "check cpu --timeout 3" : "check cpu") + four_cases, 5);
    BOOST_TEST(result.at("passed") == 3);
    BOOST_TEST_REQUIRE(result.at("failed") == 1);
    const Json& failure = result.at("failures").at(0);
    BOOST_TEST(failure.at("name") == name);
    BOOST_TEST(mentions(failure.at("reason"), words), failure.at("reason"));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(check, CheckFixture)

BOOST_AUTO_TEST_CASE(a_sound_plugin_passes_and_keeps_its_remarks_out_of_the_results) {
  for (const std::string backend : {"cpu", "planted", "planted@fp16"}) {
    const Json result = report("chatter", std::string("check ").append(backend) + four_cases, 0);
    BOOST_TEST(result.at("passed") == 4);
    BOOST_TEST(result.at("variants").at("conv: planted") == 3);
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_border_is_described_and_its_command_repeats_it) {
  const Outcome outcome = planted("border", "check cpu --seed 3 --filter 'conv/3x16x7x7 '");
  expect_failure(outcome, 5, {"disagrees with the reference"});
  BOOST_TEST(mentions(outcome.out, "FAILED conv/3x16x7x7 to 32 k3x3 p1x1: "), outcome.out);
  BOOST_TEST(mentions(outcome.out, "all on the border"), outcome.out);

  const std::size_t start = outcome.out.find("repeat: ") + 8;
  const std::string command = outcome.out.substr(start, outcome.out.find('\n', start) - start);
  BOOST_TEST(with_fault("border", command).out == outcome.out);
  BOOST_TEST(with_fault("none", command).status == 0);
}

BOOST_AUTO_TEST_CASE(a_wrong_weight_gradient) {
  require_one_failure("weight_gradient", "conv_weight_grad/3x16x7x7 to 32 k3x3 p1x1", "relative error");
}

BOOST_AUTO_TEST_CASE(a_write_past_the_end) { require_one_failure("overrun", strided_case, "wrote outside"); }

BOOST_AUTO_TEST_CASE(a_crash) {
  require_one_failure("crash", strided_case, "crashed (Segmentation fault) while running conv: planted");
}

BOOST_AUTO_TEST_CASE(a_hang) { require_one_failure("hang", strided_case, "hung"); }

BOOST_AUTO_TEST_CASE(an_exit_with_status_zero) {
  require_one_failure("exit", strided_case, "ended the process");
}

BOOST_AUTO_TEST_CASE(a_crash_outside_the_cases) {
  for (const std::string moment : {"opening", "closing"}) {
    const Json result = report("crash_on_" + moment, "check planted" + four_cases, 5);
    BOOST_TEST(result.at("failures").at(0).at("name") == moment + " the backend");
  }
}

BOOST_AUTO_TEST_CASE(an_op_chooses_the_cases_that_hold_it) {
  const Json result = report("none", "check cpu --filter '/3x16x7x7 ' --op conv_weight_grad", 0);
  BOOST_TEST(result.at("passed") == 2, "it stands alone, and with the input gradient");
  expect_failure(lamina("check cpu --op conv_wieght_grad"), 2, {"did you mean \"conv_weight_grad\""});
  expect_failure(lamina("check cpu --op pool --filter matmul/"), 2, {"no case"});
  expect_failure(lamina("check cpu --case conv"), 2, {"no case is named"});
}

BOOST_AUTO_TEST_CASE(a_plugin_is_timed_against_the_cpu_without_it) {
  const Json times =
      report("none", "check cpu --time --threads 1 --filter 'conv/1x100x8x8 '", 0).at("times").at(0);
  BOOST_TEST(times.at("cpu_ms") > 0);
  BOOST_TEST(times.at("ms") > 3 * times.at("cpu_ms").get<double>(), "plain loops are far slower: " << times);
}

BOOST_AUTO_TEST_CASE(a_plugin_that_was_never_run_does_not_pass) {
  write("lamina_broken.so", "no library");
  expect_failure(lamina("check cpu --plugin lamina_broken.so" + four_cases), 4, {"cannot be checked"});
  expect_failure(lamina("check cpu --plugin data"), 4, {"cannot be checked"});
  expect_failure(planted("shyness", "check planted" + four_cases), 4, {"declined every case"});
  expect_failure(planted("shyness", "check cpu" + four_cases), 4, {"no case ran the plugin's kernels"});
  expect_failure(planted("shyness", "check planted,reference" + four_cases), 4,
                 {"no case ran the plugin's kernels"});
  expect_failure(planted("none", "check reference,planted" + four_cases), 4,
                 {"no case ran the plugin's kernels"});
  expect_failure(planted("no_kernels", "check cpu --filter layer/scaled_log" + four_cases), 4,
                 {"no case ran a layer or loss"});
  expect_failure(planted("none", "check"), 2, {"cpu or planted"});
  expect_failure(lamina("check"), 2, {"BACKEND is missing"});
}

BOOST_AUTO_TEST_CASE(hand_written_gradients_are_held_to_finite_differences) {
  const std::string arguments = "check cpu --filter layer/ --filter loss/";
  const Json sound = report("none", arguments, 0);
  BOOST_TEST(sound.at("passed") == 2);
  BOOST_TEST(mentions(sound.at("declines").at(0).at("reason"), "--layer '{type: scaled_log, ...}'"));
  BOOST_TEST(report("none", arguments + " --layer '{type: scaled_log, scale: 2}'", 0).at("passed") == 3);

  for (const auto& [fault, name] :
       {std::pair{"layer_gradient", "layer/cube"}, {"loss_gradient", "loss/quartic"}}) {
    const Json failures = report(fault, arguments, 5).at("failures");
    BOOST_TEST_REQUIRE(failures.size() == 1U);
    BOOST_TEST(failures[0].at("name") == name);
    BOOST_TEST(mentions(failures[0].at("reason"), "finite differences"));
  }
}

BOOST_AUTO_TEST_CASE(kinks_sums_and_noise_in_sound_layers_raise_no_alarm) {
  std::string arguments = "check cpu --json --filter layer/ --filter loss/";
  for (const char* layer :
       {"relu", "hard_swish", "gelu", "prelu", "batch_norm", "instance_norm", "softmax", "add", "dropout",
        "{type: max_pool, kernel: 2}", "{type: conv, channels: 3, kernel: 3}", "{type: dense, units: 3}"})
    arguments.append(" --layer '").append(layer).append("'");
  const Json result =
      Json::parse(succeed(arguments + " --loss cross_entropy --loss mae --loss binary_cross_entropy"));
  BOOST_TEST(result.at("passed") == 15, result);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
