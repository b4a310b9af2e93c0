// What shapes a step beside the optimizer, and where the weights start from.

#include <cmath>

#include <fmt/core.h>

#include "train/model.hpp"

namespace lamina::test {
namespace {

/// y = w1 x + w2 x + b, on weights of 1. At x = 1 and y = 0 every gradient is 6.
struct Line : Model {
  explicit Line(const std::string& train)
      : Model(fmt::format(
            "{{task: regress, train: {}, model: {{input: [2], layers: [{{type: dense, name: fc, units: 1}}], "
            "init: {{match: fc, type: constant, value: 1}}}}}}",
            train)) {}

  Batch batch{{HostTensor::filled({1, 2}, 1)}, HostTensor::zeros({1, 1})};

  /// Where a weight and the bias are after a step at the rate 0.1.
  std::pair<double, double> step(Index number = 0) {
    runner.train(batch, {number, 0.1});
    const NamedTensors weights = runner.weights();
    return {weights.at("fc.weight").at(0), weights.at("fc.bias").at(0)};
  }
};

void expect_step(const std::string& train, double weight, double bias) {
  const auto [new_weight, new_bias] = Line(train).step();
  BOOST_TEST(new_weight == weight, train << ": weight " << new_weight);
  BOOST_TEST(new_bias == bias, train << ": bias " << new_bias);
}

std::string network(const std::string& model = "", const std::string& train = "", int classes = 3) {
  return fmt::format(R"(
task: regress
train: {{optimizer: {{momentum: 0.9}}, {}}}
model: {{input: [2, 6, 6], {} layers: [
  {{type: conv, name: stem, channels: 4, kernel: 3}}, {{type: batch_norm, name: bn}}, tanh,
  {{type: conv, name: body.0, channels: 4, kernel: 3}}, tanh, flatten, {{type: dense, name: fc, units: {}}}]}})",
                     train, model, classes);
}

Batch images(Index count, Index classes = 3) {
  return {{random_tensor({count, 2, 6, 6}, 1)}, random_tensor({count, classes}, 2)};
}

NamedTensors after_a_step(Model& model, double rate, Index classes = 3) {
  Batch batch = images(4, classes);
  model.runner.train(batch, {0, rate});
  return model.runner.weights();
}

std::string failure(const std::string& config, Purpose purpose = Purpose::train) {
  try {
    Model(config).runner.plan({purpose, images(4).shapes()});
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

void expect_failure(const std::string& message, const std::string& part) {
  BOOST_TEST(message.find(part) != std::string::npos, message);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(updates, *boost::unit_test::tolerance(1e-5))

BOOST_AUTO_TEST_CASE(gradients_are_clipped_by_their_joint_norm_or_one_by_one) {
  expect_step("{clip_norm: 100}", 0.4, 0.4);
  expect_step("{clip_norm: 3}", 1 - 0.1 * std::sqrt(3), 1 - 0.1 * std::sqrt(3));
  expect_step("{clip_value: 2}", 0.8, 0.8);
}

BOOST_AUTO_TEST_CASE(multipliers_scale_the_rate_and_the_decay_of_what_they_match) {
  expect_step("{optimizer: {weight_decay: 1}, multipliers: {match: '*.bias', weight_decay: 0}}", 0.3, 0.4);
  expect_step("{multipliers: [{match: fc, lr: 0.5}, {match: fc.bias, lr: 1.5}]}", 0.7, 0.1);
  expect_step(
      "{optimizer: {type: adamw, weight_decay: 1}, multipliers: {match: '!*.weight', lr: 2, weight_decay: "
      "3}}",
      0.8, 0.2);
}

BOOST_AUTO_TEST_CASE(the_average_weighs_the_steps_and_not_the_start) {
  // The weights go to 0.4, and then by a gradient of 2.4 to 0.16.
  Line line("{ema: 0.5}");
  BOOST_TEST(line.step(0).first == 0.4);
  const double average = (0.5 * 0.4 + 0.16) / 1.5;
  BOOST_TEST(line.step(1).first == average);
  BOOST_TEST(line.runner.predict(line.batch)[0].at(0) == 3 * average);
  BOOST_TEST(line.runner.states().snapshot().training.at("fc.weight").get().at(0) == 0.16);
}

BOOST_AUTO_TEST_CASE(accumulated_batches_of_any_sizes_make_the_step_of_their_whole) {
  const auto config = [](const std::string& accumulate) {
    return network("", "freeze: bn, clip_norm: 0.1, " + accumulate);
  };
  Model whole(config(""));
  Model parts(config("accumulate: 2"));
  Batch all = images(5);
  const auto rows = [&](Index first, Index count) {
    return Batch{{HostTensor::from({count, 2, 6, 6}, all.inputs[0].values().subspan(72 * first, 72 * count))},
                 HostTensor::from({count, 3}, all.targets.values().subspan(3 * first, 3 * count))};
  };
  Batch three = rows(0, 3);
  Batch two = rows(3, 2);
  for (const Index step : {0, 1, 2}) {
    whole.runner.train(all, {step, 1});
    parts.runner.train(three, {step, 1, Purpose::accumulate, 0, 0.6});
    parts.runner.train(two, {step, 1, Purpose::train, 1, 0.4});
  }
  for (const auto& [name, tensor] : whole.runner.weights())
    BOOST_CHECK_MESSAGE(relative_error(parts.runner.weights().at(name), tensor) < 1e-5, name);
}

BOOST_AUTO_TEST_CASE(frozen_tensors_stay_and_their_work_is_skipped) {
  Model start(network());
  Model frozen(network("", "freeze: ['*', '!fc']"));
  const NamedTensors before = after_a_step(start, 0);
  for (const auto& [name, tensor] : after_a_step(frozen, 0.1)) {
    if (name == "bn.running_mean") BOOST_TEST((tensor == HostTensor::zeros({4})));
    if (!name.starts_with("bn.running"))
      BOOST_TEST((tensor == before.at(name)) != name.starts_with("fc."), name);
  }
  std::string ops;
  for (const StepSummary& step : summarize(frozen.runner.plan({Purpose::train, images(4).shapes()})))
    ops += step.op + " ";
  BOOST_TEST(ops.find("_grad") == std::string::npos, ops);
  BOOST_TEST(frozen.runner.states().snapshot().training.size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_pattern_that_matches_nothing_is_an_error) {
  expect_failure(failure(network("", "freeze: [body, stme]")),
                 "\"stme\" matches none of the model's tensors");
  expect_failure(failure(network("", "multipliers: {match: bod, lr: 2}")), "\"bod\" matches none");
  expect_failure(failure(network("", "freeze: '*'")), "nothing to train");
  expect_failure(failure(network("init: {match: bn, type: he},")), "applies to no tensor");
}

BOOST_AUTO_TEST_CASE(initialisers_have_their_moments) {
  struct Expected {
    const char* rule;
    double mean;
    double deviation;
    double kurtosis;
  };
  // The fans are 100 * 3 in and 200 * 3 out.
  for (const auto& [rule, mean, deviation, kurtosis] :
       {Expected{"he", 0, std::sqrt(2.0 / 300), 3},
        {"{type: he, fan: out, distribution: uniform}", 0, std::sqrt(2.0 / 600), 1.8},
        {"{type: glorot, gain: 2}", 0, 2 * std::sqrt(2.0 / 900), 3},
        {"[he, {type: normal, mean: 1, std: 0.1}]", 1, 0.1, 3}}) {
    Model model(fmt::format(
        "model: {{input: [100, 3], init: {}, layers: [{{type: conv, name: c, channels: 200, kernel: 3}}]}}",
        rule));
    model.runner.plan({Purpose::predict, {{1, 100, 3}}});
    const HostTensor weight = model.runner.weights().at("c.weight");
    std::array<double, 5> moments{};
    for (const float value : weight.values()) {
      for (const int power : {1, 2, 4})
        moments.at(power) += std::pow((value - mean) / deviation, power) / 60000;
    }
    BOOST_CHECK_SMALL(moments[1], 0.02);
    BOOST_CHECK_SMALL(moments[2] - 1, 0.02);
    BOOST_CHECK_SMALL(moments[4] - kurtosis, 0.15);
  }
}

BOOST_AUTO_TEST_CASE(only_a_head_for_other_classes_starts_anew) {
  const TempFolder folder;
  Model trained(network());
  NamedTensors stored = after_a_step(trained, 0.1);
  const std::string weights = fmt::format("weights: '{}',", (folder / "w").string());
  write_safetensors(folder / "w", stored);

  Model tuned(network(weights, "", 5));
  Model scratch(network("", "", 5));
  const NamedTensors start = after_a_step(tuned, 0, 5);
  BOOST_TEST((start.at("body.0.weight") == stored.at("body.0.weight")));
  BOOST_TEST((start.at("fc.weight") == after_a_step(scratch, 0, 5).at("fc.weight")));
  const LoadedWeights loaded = tuned.runner.states().loaded().value_or(LoadedWeights{});
  BOOST_TEST(loaded.tensors == 8);
  BOOST_TEST(loaded.fresh == (std::vector<std::string>{"fc.weight", "fc.bias"}));

  expect_failure(failure(network(weights, "", 5), Purpose::predict), "fc.weight has shape [3, 16]");
  expect_failure(failure(network(weights, "freeze: fc", 5)), "cannot be frozen");
  stored["fc.weight"] = HostTensor::zeros({3, 17});
  stored["stem.bias"] = HostTensor::zeros({5});
  write_safetensors(folder / "w", stored);
  expect_failure(failure(network(weights, "", 5)), "fc.weight has shape [3, 17]");
  expect_failure(failure(network(weights)), "stem.bias has shape [5]");
}

BOOST_AUTO_TEST_CASE(a_model_may_have_several_inputs) {
  Model model(
      "{task: regress, model: {input: {left: [1], right: [2]}, layers: [{type: concat, from: [right, input, "
      "left]}]}}");
  Batch batch{{HostTensor::filled({1, 1}, 1), HostTensor::filled({1, 2}, 2)}};
  BOOST_TEST((model.runner.predict(batch)[0] == HostTensor::from({1, 4}, std::array{2.F, 2.F, 1.F, 1.F})));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
