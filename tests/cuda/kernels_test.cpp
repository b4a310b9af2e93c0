// cuBLAS, cuDNN and the shared kernels, through the plugin.

#include <algorithm>
#include <cstdlib>

#include "fixture.hpp"
#include "formats/yaml.hpp"
#include "layers/builtin.hpp"
#include "runtime/backends.hpp"
#include "train/runner.hpp"
#include "train/sgd.hpp"
#include "verify/conformance.hpp"

namespace lamina::test {
namespace {

bool calls(const CaseResult& result, std::string_view library) {
  return std::ranges::any_of(result.variants, [&](const std::string& variant) {
    return variant.find(library) != std::string::npos;
  });
}

/// Runs the cases whose names hold one of the filters. Each must pass, through that library or else through
/// none.
void check_cases(const std::string& backend, const std::vector<std::string>& filters,
                 const std::string& library = {}) {
  Engine subject = engine_on(backend);
  Engine reference = engine_on("reference");
  for (const std::string& filter : filters) {
    const ConformanceReport report = check_conformance(subject, reference, {.filters = {filter}});
    BOOST_TEST(!report.cases.empty(), "no case is named " << filter);
    for (const CaseResult& result : report.cases) {
      BOOST_TEST((result.verdict == Verdict::passed), result.name << ": " << result.reason);
      for (const std::string_view name : {"cublas", "cudnn"}) {
        BOOST_TEST(calls(result, name) == (name == library), result.name << " and " << name);
      }
    }
  }
}

/// One to three axes, with groups, strides, dilation and uneven padding.
const std::vector<std::string> convolutions = {"/2x16x50 to",     "/2x3x9x8 to 17",    "/2x16x11x9 to 16",
                                               "/2x32x8x9 to 64", "/2x16x11x13 to 16", "/1x8x5x6x7 to"};

/// A residual block with batch norm, smooth unless the activation is ReLU.
struct Model {
  Model(const std::string& backend, const std::string& activation)
      : recipe(read_recipe({parse_yaml(config(activation), {})}, registry)),
        runner(recipe, registry, open_backends(registry, {backend})) {}

  static std::string config(const std::string& activation) {
    return std::string(R"(
task: classify
train: {optimizer: {type: sgd, lr: 0.1, momentum: 0.9}}
model:
  input: [8, 6, 6]
  layers:
    - {type: conv, channels: 8, kernel: 3, padding: 1}
    - {name: first, type: )")
        .append(activation)
        .append(R"(}
    - {type: conv, channels: 8, kernel: 3, padding: 1, bias: false}
    - {type: batch_norm, name: second}
    - {type: add, from: [second, first]}
    - )")
        .append(activation)
        .append(R"(
    - flatten
    - {type: dense, units: 4})");
  }

  static Registry make_registry() {
    Registry all = plugin_registry();
    register_layers(all);
    register_sgd(all);
    return all;
  }

  Registry registry = make_registry();
  Recipe recipe;
  Runner runner;
};

Batch batch_for(Index step) {
  return {{random_tensor({4, 8, 6, 6}, step)}, random_tensor({4}, step, 0, 4, DType::i32)};
}

void train_beside_reference(const std::string& backend, double tolerance, const stand_in::Ledger& ledger) {
  constexpr Index steps = 4;
  Model subject(backend, "silu");
  Model reference("reference", "silu");
  Index launches_of_first_step = 0;
  for (Index step = 0; step < steps; ++step) {
    Batch batch = batch_for(step);
    const double rate = 0.02 / static_cast<double>(step + 1);
    const double loss = subject.runner.train(batch, {step, rate});
    BOOST_TEST(loss == reference.runner.train(batch, {step, rate}), boost::test_tools::tolerance(tolerance));
    if (step == 0) launches_of_first_step = ledger.plain_launches;
  }
  BOOST_TEST(ledger.graph_launches == steps - 1);
  // The stand-in runs branches in the worst order that their edges allow.
  BOOST_TEST(ledger.branches > 0);
  BOOST_TEST(ledger.plain_launches == launches_of_first_step);
  const NamedTensors learnt = subject.runner.weights();
  for (const auto& [name, expected] : reference.runner.weights()) {
    BOOST_TEST(relative_error(learnt.at(name), expected) < tolerance,
               name << " is off by " << relative_error(learnt.at(name), expected));
  }
}

/// A few times the rounding of one element.
constexpr double bf16_tolerance = 2e-2;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(kernels, StandIns)

BOOST_AUTO_TEST_CASE(cublas_multiplies_without_tf32) {
  check_cases("cuda", {"matmul/1x100", "matmul/17x1 ", "matmul/3x5x17", "matmul/3x17x5"}, "cublas");
  BOOST_TEST(ledger.tensor_core_calls == 0);
  check_cases("cuda@tf32", {"matmul/3x5x17"}, "cublas");
  BOOST_TEST(ledger.tensor_core_calls > 0);
}

BOOST_AUTO_TEST_CASE(cublas_broadcasts_only_by_folding_the_batch_into_the_rows) {
  Engine subject = engine_on("cuda");
  Engine reference = engine_on("reference");
  const ConformanceReport report = check_conformance(subject, reference, {.filters = {"matmul/4x"}});
  BOOST_TEST(report.count(Verdict::passed) == 4);
  for (const CaseResult& result : report.cases) {
    BOOST_TEST(calls(result, "cublas") == (result.name.find("transposed by") == std::string::npos),
               result.name);
  }
}

BOOST_AUTO_TEST_CASE(no_room_for_a_library_is_not_a_decline) {
  Model subject("cuda", "relu");
  ledger.free_bytes = Index{1} << 20;
  BOOST_CHECK_THROW(std::ignore = subject.runner.plan({Purpose::predict, {{4, 8, 6, 6}}}), OutOfMemory);
}

BOOST_AUTO_TEST_CASE(an_engine_that_is_refused_gives_way_to_the_next) {
  ledger.cudnn_refusals = 1;
  check_cases("cuda@tf32", {"conv/2x3x9x8 to 17"}, "cudnn");
  BOOST_TEST(ledger.cudnn_refusals == 0);

  ledger.cudnn_refusals = 100;
  Model subject("cuda@tf32", "relu");
  Batch batch = batch_for(0);
  BOOST_CHECK_THROW(std::ignore = subject.runner.predict(batch), Error);
}

BOOST_AUTO_TEST_CASE(cudnn_convolves_without_tf32) {
  check_cases("cuda", convolutions, "cudnn");
  BOOST_TEST(ledger.tensor_core_calls == 0);
}

BOOST_AUTO_TEST_CASE(cudnn_uses_tensor_cores_at_each_other_precision) {
  for (const char* backend : {"cuda@tf32", "cuda@bf16", "cuda@fp16"}) {
    ledger.tensor_core_calls = 0;
    check_cases(backend, {convolutions[2]}, "cudnn");
    BOOST_TEST(ledger.tensor_core_calls > 0, backend << " used no tensor cores");
  }
}

BOOST_AUTO_TEST_CASE(the_shared_kernels_take_what_the_libraries_decline) {
  check_cases("cuda", {"matmul/2x1x5x7 by 1x3x7x9", "conv/2x8x4x5 to 8"});
  setenv("LAMINA_CUDNN", "off", 1);
  check_cases("cuda", {convolutions[1]});
  check_cases("cuda@fp16", {"conv/2x16x11x13 to 16"});
}

BOOST_AUTO_TEST_CASE(unasked_cudnn_serves_only_the_precisions_that_have_tensor_cores) {
  unsetenv("LAMINA_CUDNN");
  check_cases("cuda", {"conv/2x3x9x8 to 17"});
  check_cases("cuda@tf32", {"conv/2x3x9x8 to 17"}, "cudnn");
}

BOOST_AUTO_TEST_CASE(an_engine_chosen_by_timing_is_kept) {
  const TempFolder cache;
  setenv("LAMINA_CACHE", cache.path().c_str(), 1);
  setenv("LAMINA_GPU", "tune=all", 1);
  const auto plans_built = [&] {
    ledger.cudnn_plans = 0;
    check_cases("cuda@tf32", {"conv/2x3x9x8 to 17"}, "cudnn");
    return ledger.cudnn_plans;
  };
  BOOST_TEST(plans_built() > 2);
  BOOST_TEST(plans_built() == 2);  // One for the offer, and the chosen one.
}

BOOST_AUTO_TEST_CASE(inference_fuses_bias_residual_and_relu) {
  for (const auto& [backend, tolerance] : {std::pair{"cuda", 2e-5}, {"cuda@bf16", bf16_tolerance}}) {
    Model subject(backend, "relu");
    Model reference("reference", "relu");
    for (const Index step : {0, 1, 2}) {
      Batch batch = batch_for(step);
      BOOST_TEST(relative_error(subject.runner.predict(batch)[0], reference.runner.predict(batch)[0]) <
                 tolerance);
    }
    std::vector<Index> terms;
    for (const StepReport& step : subject.runner.plan({Purpose::predict, {{4, 8, 6, 6}}}).steps()) {
      if (step.variant == "cudnn with epilogue")
        terms.push_back(std::ssize(parts_of(step.node).back().inputs));
    }
    BOOST_TEST(terms == (std::vector<Index>{2, 3}), boost::test_tools::per_element());
  }
}

BOOST_AUTO_TEST_CASE(a_training_step_in_fp32_is_one_graph) {
  train_beside_reference("cuda", 2e-5, ledger);
  BOOST_TEST(ledger.tensor_core_calls == 0);
}

BOOST_AUTO_TEST_CASE(a_training_step_in_bf16_is_one_graph) {
  train_beside_reference("cuda@bf16", bf16_tolerance, ledger);
  BOOST_TEST(ledger.tensor_core_calls > 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
