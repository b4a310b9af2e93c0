#include "plans.hpp"

namespace lamina::test {
namespace {

constexpr Index channels = 16;
const Shape images = {4, channels, 12, 12};
const Shape per_channel = {1, channels, 1, 1};
const Shape filters = {channels, channels, 3, 3};

/// The ops of each fused step, as in "map conv reduce".
std::vector<std::string> groups_of(const Plan& plan) {
  std::vector<std::string> groups;
  for (const StepReport& step : working_steps(plan, "fused")) {
    std::string& ops = groups.emplace_back();
    for (const Node& part : step.node.as<Fused>()->nodes) ops.append(op_name(part)).push_back(' ');
    ops.pop_back();
  }
  return groups;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(fusion)

BOOST_AUTO_TEST_CASE(duplicate_and_dead_nodes_go) {
  Graph g;
  const Value x = g.input("x", {8, 8});
  matmul(g, x, g.input("unused", {8, 8}));
  g.output("y", map(g, matmul(g, x, x) + matmul(g, x, x)));
  Engine engine = engine_on("cpu");
  BOOST_TEST(working_steps(*run_like_reference(g, engine), "matmul").size() == 1U);
}

BOOST_AUTO_TEST_CASE(maps_join_each_other_and_the_reduction_after_them) {
  Graph g;
  const Value shared = map(g, exp(map(g, g.input("x", {5, 7}) * 2)));
  g.output("elements", shared);
  g.output("rows", reduce(g, Reducer::sum, shared * shared, {1}));
  Engine engine = engine_on("cpu");
  BOOST_TEST(run_like_reference(g, engine)->steps().size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_constant_scale_folds_into_the_weights) {
  Graph g;
  const Value scale = g.state("scale", per_channel);
  const Value y = conv(g, g.input("x", images), g.state("w", filters), conv3x3);
  g.output("y", map(g, max(map(g, y * scale + g.state("shift", per_channel)), 0)));
  Engine engine = engine_on("cpu");
  const auto plan = run_like_reference(g, engine);
  BOOST_TEST_REQUIRE(groups_of(*plan) == std::vector<std::string>({"conv map"}));
  BOOST_TEST(std::ranges::count(working_steps(*plan, "fused")[0].node.inputs, scale) == 0);
  BOOST_TEST(working_steps(*plan, "pack").empty());
}

BOOST_AUTO_TEST_CASE(statistics_end_a_group_and_normalising_starts_the_next) {
  Graph g;
  const std::vector weights = {g.state("w1", filters), g.state("w2", filters)};
  const Value y = conv(g, g.input("x", images), weights[0], conv3x3);
  const Value scale = map(g, 24 / sqrt(reduce(g, Reducer::sum, y * y, {0, 2, 3})));
  const Value z = conv(g, map(g, max(map(g, y * scale), 0)), weights[1], conv3x3);
  g.output("dw2", gradients(g, sum_all(g, z * z), weights)[1]);
  Engine engine = engine_on("cpu");
  const auto plan = run_like_reference(g, engine);
  BOOST_TEST(
      groups_of(*plan) == std::vector<std::string>({"conv reduce", "map conv map", "map conv_weight_grad"}),
      boost::test_tools::per_element());
  BOOST_TEST(working_steps(*plan, "copy").size() == 1U, "only the input changes its layout");
}

BOOST_AUTO_TEST_CASE(both_gradients_of_a_convolution_share_a_kernel) {
  Graph g;
  const std::vector wanted = {g.input("x", images), g.state("w", filters)};
  const Value y = conv(g, wanted[0], wanted[1], conv3x3);
  const std::vector<Value> slopes = gradients(g, sum_all(g, y * y), wanted);
  g.output("dx", slopes[0]);
  g.output("dw", slopes[1]);
  Engine engine = engine_on("cpu");
  BOOST_TEST(groups_of(*run_like_reference(g, engine)).back() == "conv_input_grad conv_weight_grad");
}

BOOST_AUTO_TEST_CASE(gradients_of_two_convolutions_that_share_dy_stay_apart) {
  Graph g;
  const Value a = g.input("a", images);
  const Value b = g.input("b", {4, 2 * channels, 12, 12});
  const Value trained = g.state("trained", filters);
  const Value frozen = g.state("frozen", {channels, 2 * channels, 3, 3});
  const Value first = conv(g, a, trained, conv3x3);
  const Value y = map(g, first + conv(g, b, frozen, conv3x3));
  const std::vector<Value> slopes = gradients(g, sum_all(g, y * y), std::vector{b, trained});
  g.output("db", slopes[0]);
  g.output("dw", slopes[1]);
  Engine engine = engine_on("cpu");
  run_like_reference(g, engine);
}

BOOST_AUTO_TEST_CASE(a_maximum_finds_its_winner_however_its_operands_round) {
  Graph g;
  const std::vector wanted = {g.input("x", {64, 64}), g.input("t", {64, 64})};
  const Expr product = wanted[0] * g.input("s", {64, 64});
  const Value y = map(g, max(product, product + wanted[1]));
  g.output("y", y);
  g.output("dt", gradients(g, sum_all(g, y), wanted)[1]);
  Engine engine = engine_on("cpu");
  run_like_reference(g, engine);
}

BOOST_AUTO_TEST_CASE(a_long_weight_gradient_is_summed_in_pieces) {
  Graph g;
  const Value x = map(g, abs(g.input("x", {1, 1, 1'000'000})));
  g.output("dw", conv_weight_grad(g, x, x, {square_window(1, 3, 1, 1)}));
  Engine engine = engine_on("cpu", 1);
  run_like_reference(g, engine);
}

BOOST_AUTO_TEST_CASE(a_narrow_type_still_rounds_between_fused_maps) {
  Graph g;
  const Value rounded = evaluate(g, {{.formula = g.input("x", {64}) * 3, .dtype = DType::i32}})[0];
  g.output("y", map(g, rounded + 0.5));
  Engine engine = engine_on("cpu");
  BOOST_TEST(working_steps(*run_like_reference(g, engine), "map").size() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
