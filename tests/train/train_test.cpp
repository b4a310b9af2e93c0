#include <cmath>

#include "data/convert.hpp"
#include "train/data_files.hpp"
#include "train/model.hpp"
#include "train/trainer.hpp"

namespace lamina::test {
namespace {

HostTensor tensor(const Shape& shape, const std::vector<float>& values) {
  return HostTensor::from(shape, values);
}

/// The weight after each of three steps from 1, at rates 0.1, 0.1 and 0.5. The loss is its square, so
/// its gradient is twice it.
std::vector<double> descend(const std::string& optimizer) {
  const TempFolder folder;
  write_safetensors(folder / "w", {{"fc.weight", tensor({1, 1}, {1})}});
  Model model("{task: regress, train: {optimizer: " + optimizer + "}, model: {input: [1], weights: '" +
              (folder / "w").string() + "', layers: [{type: dense, name: fc, units: 1, bias: false}]}}");
  Batch batch{{tensor({1, 1}, {1})}, tensor({1, 1}, {0})};
  std::vector<double> weights;
  for (const double rate : {0.1, 0.1, 0.5}) {
    model.runner.train(batch, {std::ssize(weights), rate});
    weights.push_back(model.runner.weights().at("fc.weight").at(0));
  }
  return weights;
}

std::vector<double> factors(const std::string& config, Index steps) {
  Options options(parse_yaml(config, {}));
  const Schedule schedule(options);
  std::vector<double> result(steps);
  for (Index step = 0; step < steps; ++step) result[step] = schedule.factor(step, steps);
  return result;
}

std::unique_ptr<Task> task(const std::string& config) {
  Options options(parse_yaml(config, {}));
  return options.make(builtin_tasks());
}

void expect_close(const std::vector<double>& actual, const std::vector<double>& expected) {
  BOOST_REQUIRE_EQUAL(actual.size(), expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) BOOST_CHECK_SMALL(actual[i] - expected[i], 1e-6);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_rate_in_progress_reports_is_the_epochs_own) {
  TempFolder folder;
  const std::string file = folder.write("zeros", idx_bytes(HostTensor::zeros({10, 1}))).string();
  Model model(
      "{task: regress, train: {epochs: 2}, model: {input: [1], layers: [{type: dense, units: 1}]}, "
      "data: {train: {type: idx, images: '" +
      file + "', labels: '" + file + "'}}}");
  double reported = 0;
  const auto on_step = [&](Index, Index, const Progress& progress) { reported = progress.rate.value_or(0); };
  RunFolder run(folder / "run");
  const TrainingResult result = train_model(model.runner, run, {.on_step = on_step});
  BOOST_TEST(reported > 0);
  BOOST_TEST(reported == result.last_epoch.images_per_second);
}

BOOST_AUTO_TEST_CASE(sgd_follows_pytorchs_rule) {
  expect_close(descend("sgd"), {0.8, 0.64, 0});
  // Velocities 2, 2.6 and 2.38: the rate multiplies the whole velocity, old gradients too.
  expect_close(descend("{momentum: 0.5}"), {0.8, 0.54, -0.65});
  // Gradients are 3w: velocities 3, 3.6 and 2.82.
  expect_close(descend("{momentum: 0.5, weight_decay: 1}"), {0.7, 0.34, -1.07});
  // Velocities 3, 3.15 and 2.2575; directions 4.5, 3.225 and 1.81125.
  expect_close(descend("{momentum: 0.5, weight_decay: 1, nesterov: true}"), {0.55, 0.2275, -0.678125});
}

BOOST_AUTO_TEST_CASE(adam_follows_pytorchs_rule) {
  // With no memory, each step is the rate in the gradient's direction. AdamW first shrinks the weight.
  expect_close(descend("{type: adam, betas: [0, 0]}"), {0.9, 0.8, 0.3});
  expect_close(descend("{type: adamw, betas: [0, 0], weight_decay: 1}"), {0.8, 0.62, -0.19});
  // Gradients 2 and 1.8, whose corrected averages at the second step weigh them 1 : 2 and 3 : 4.
  const double second = 0.9 - 0.1 * ((2 + 2 * 1.8) / 3) / std::sqrt((3 * 4 + 4 * 1.8 * 1.8) / 7);
  BOOST_CHECK_SMALL(descend("{type: adam, betas: [0.5, 0.75]}")[1] - second, 1e-6);
  // The gradient is 3 with its decay, and eps adds to its size.
  BOOST_CHECK_SMALL(descend("{type: adam, eps: 1, weight_decay: 1}")[0] - 0.925, 1e-6);
}

BOOST_AUTO_TEST_CASE(schedules_warm_up_and_then_follow_their_curve) {
  expect_close(factors("constant", 2), {1, 1});
  expect_close(factors("{warmup: 0.8}", 5), {0.25, 0.5, 0.75, 1, 1});
  expect_close(factors("cosine", 3), {1, 0.75, 0.25});
  expect_close(factors("{type: cosine, warmup: 0.4}", 5), {0.5, 1, 1, 0.75, 0.25});
  expect_close(factors("{type: cosine, warmup: 1}", 2), {0.5, 1});
  expect_close(factors("{type: step, every: 0.4, gamma: 0.5}", 5), {1, 1, 0.5, 0.5, 0.25});
  expect_close(factors("{type: multi_step, milestones: [0.8, 0.6], warmup: 0.4}", 5), {0.5, 1, 1, 0.1, 0.01});
  expect_close(factors("{type: polynomial, power: 2, warmup: 0.2}", 5), {1, 1, 0.5625, 0.25, 0.0625});
}

BOOST_AUTO_TEST_CASE(dropout_depends_on_the_step_and_nothing_else) {
  Model model(
      "{task: regress, model: {input: [4], layers: [{type: dense, units: 64}, {type: dropout, rate: 0.5}]}}");
  Batch batch{{random_tensor({2, 4}, 1)}, random_tensor({2, 64}, 2)};
  const double first = model.runner.train(batch, {0, 0});
  BOOST_TEST(model.runner.train(batch, {1, 0}) != first);
  BOOST_TEST(model.runner.train(batch, {0, 0}) == first);
}

BOOST_AUTO_TEST_CASE(training_goes_on_unchanged_after_its_plan_is_dropped) {
  const auto train = [](Index other_plans) {
    Model model(
        "{task: regress, train: {optimizer: {momentum: 0.9}}, model: {input: [4], layers: [{type: dense, "
        "units: 2}]}}");
    Batch batch{{random_tensor({3, 4}, 1)}, random_tensor({3, 2}, 2)};
    model.runner.train(batch, {0, 0.1});
    for (Index size = 1; size <= other_plans; ++size) {
      Batch other{{random_tensor({size, 4}, 3)}};
      BOOST_TEST(model.runner.predict(other)[0].shape == (Shape{size, 2}));
    }
    model.runner.train(batch, {1, 0.1});
    return model.runner.weights();
  };
  BOOST_TEST((train(Runner::max_plans + 1) == train(0)));
}

BOOST_AUTO_TEST_CASE(classifying_with_mse_uses_one_hot_targets) {
  Model model("{train: {loss: mse}, model: {input: [2], layers: [relu]}}");
  Batch batch{{tensor({2, 2}, {1, 3, 2, 0})}, converted(tensor({2}, {1, 0}), DType::i32)};
  BOOST_TEST(model.runner.score(batch).loss.value_or(0) == (1 + 4 + 1 + 0) / 4.0);
}

BOOST_AUTO_TEST_CASE(accuracy_counts_ranks_and_gives_ties_to_the_first_class) {
  const std::unique_ptr<Scorer> scorer = task("classify")->make_scorer({});
  const auto add = [&](const std::vector<float>& logits, float label) {
    scorer->add(std::vector{tensor({1, 6}, logits)},
                {.targets = converted(tensor({1}, {label}), DType::i32)});
  };
  add({0, 1, 2, 3, 4, 5}, 5);
  add({0, 1, 2, 3, 4, 5}, 1);
  add({0, 1, 2, 3, 4, 5}, 0);
  add({0, 0, 0, 0, 0, 0}, 1);
  add({NAN, 0, 0, 0, 0, 0}, 0);
  BOOST_TEST(scorer->metrics()[0].value == 0.2);
  BOOST_TEST(scorer->metrics()[1].value == 0.6);
}

BOOST_AUTO_TEST_CASE(a_breakdown_has_each_class_its_mix_ups_and_the_worst_mistakes) {
  const std::unique_ptr<Scorer> scorer =
      task("{type: classify, top_k: 2}")->make_scorer({.classes = {"a", "b", "c"}});
  scorer->add(std::vector{tensor({4, 3}, {1, 0, 0, 0, 1, 2, 0, 9, 1, 0, 0, 1})},
              {.targets = converted(tensor({4}, {0, 0, 2, 2}), DType::i32)});
  BOOST_TEST(scorer->metrics().at(1).name == "top2");
  BOOST_TEST(scorer->metrics().at(1).value == 0.75);

  const Breakdown breakdown = scorer->breakdown();
  BOOST_TEST((breakdown.confusion == Confusion{{{0, 0}, 1}, {{0, 2}, 1}, {{2, 1}, 1}, {{2, 2}, 1}}));
  BOOST_REQUIRE_EQUAL(breakdown.classes.size(), 2U);
  BOOST_TEST(breakdown.classes[1].name == "c");
  BOOST_TEST(breakdown.classes[1].value == 0.5);
  BOOST_REQUIRE_EQUAL(breakdown.mistakes.size(), 2U);
  BOOST_TEST(breakdown.mistakes[0].sample == 2);
  BOOST_TEST(breakdown.mistakes[0].given == "b (100%)");
  BOOST_TEST(breakdown.mistakes[1].given == "c (67%)");
}

BOOST_AUTO_TEST_CASE(probabilities_are_not_put_through_a_second_softmax) {
  Model model("{task: {type: classify, scores: probabilities}, model: {input: [2], layers: [relu]}}");
  Batch batch{{tensor({1, 2}, {0.25, 0.75})}, converted(tensor({1}, {0}), DType::i32)};
  const Runner::Scored scored = model.runner.score(batch);
  const auto ranked = std::get<RankedClasses>(model.recipe.task->predict(scored.outputs, batch, 0, {}));
  expect_close({scored.loss.value_or(0), ranked[0].score}, {std::log(4), 0.75});
}

BOOST_AUTO_TEST_CASE(classes_are_ranked_with_their_probabilities) {
  const std::vector outputs = {tensor({2, 3}, {0, 0, 0, std::log(6.F), std::log(3.F), std::log(15.F)})};
  const auto ranked =
      std::get<RankedClasses>(task("classify")->predict(outputs, {}, 1, {nullptr, {"a", "b", "c"}, 2}));
  BOOST_REQUIRE_EQUAL(ranked.size(), 2U);
  BOOST_TEST(ranked[0].name + ranked[1].name == "ca");
  expect_close({ranked[0].score, ranked[1].score}, {0.625, 0.25});
}

BOOST_AUTO_TEST_CASE(mean_absolute_error_weighs_every_value_alike) {
  const std::unique_ptr<Scorer> scorer = task("regress")->make_scorer({});
  scorer->add(std::vector{tensor({2, 2}, {1, -1, 0, 2})}, {.targets = HostTensor::zeros({2, 2})});
  scorer->add(std::vector{tensor({1, 2}, {0, 0})}, {.targets = tensor({1, 2}, {3, 5})});
  BOOST_TEST(scorer->metrics()[0].value == 2);
  BOOST_TEST(scorer->merit() == -2);
}

BOOST_AUTO_TEST_CASE(quantiles_interpolate) {
  expect_close({quantile({4, 1, 3, 2}, 0.5), quantile({4, 1, 3, 2}, 1), quantile({7}, 0.95)}, {2.5, 4, 7});
}

}  // namespace lamina::test
