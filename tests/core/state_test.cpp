#include "plans.hpp"

namespace lamina::test {

BOOST_AUTO_TEST_SUITE(state)

BOOST_AUTO_TEST_CASE(every_reader_sees_the_old_value) {
  Graph g;
  const Value a = g.state("a", {2});
  const Value b = g.state("b", {2});
  const Value count = g.state("count", {2});
  g.assign(a, b);
  g.assign(b, a);
  g.assign(count, map(g, count + 1));
  g.output("old", count);
  g.output("read later", sum_all(g, count * 10));

  Engine engine = engine_on("cpu");
  engine.set_state("a", vector_of({1, 2}));
  engine.set_state("b", vector_of({3, 4}));
  engine.set_state("count", vector_of({5, 6}));
  const auto plan = engine.compile(g);
  plan->run({});
  BOOST_TEST(floats(engine.state("a")) == std::vector<float>({3, 4}));
  BOOST_TEST(floats(engine.state("b")) == std::vector<float>({1, 2}));
  BOOST_TEST(floats(engine.state("count")) == std::vector<float>({6, 7}));
  BOOST_TEST(floats(plan->output("old")) == std::vector<float>({5, 6}));
  BOOST_TEST(plan->output("read later").at(0) == 110);
}

BOOST_AUTO_TEST_CASE(an_update_runs_in_place_but_a_transposition_cannot) {
  Graph g;
  const Value weight = g.state("weight", {9, 9});
  const Value turned = g.state("turned", {9, 9});
  g.assign(weight, reshape(g, map(g, reshape(g, weight, {81}) * 0.5), {9, 9}));
  g.assign(turned, transpose(g, turned, {1, 0}));
  Engine engine = engine_on("cpu");
  BOOST_TEST(working_steps(*run_like_reference(g, engine), "copy").size() == 2U);
}

BOOST_AUTO_TEST_CASE(hoisted_work_runs_again_only_after_its_state_changes) {
  Graph predict;
  const Value square = map(predict, predict.state("w", {1}) * predict.state("w", {1}));
  predict.output("y", map(predict, predict.input("x", {2}) * square));
  Graph update;
  update.assign(update.state("w", {1}), map(update, update.state("w", {1}) + 1));

  Engine engine = engine_on("cpu");
  engine.set_state("w", vector_of({2}));
  const auto plan = engine.compile(predict);
  const Feeds feeds = {{"x", vector_of({1, 10})}};
  BOOST_TEST(plan->profile(feeds).size() == 2U);
  BOOST_TEST(plan->profile(feeds).size() == 1U);
  BOOST_TEST(plan->output("y").at(1) == 40);
  engine.compile(update)->run({});
  plan->run(feeds);
  BOOST_TEST(plan->output("y").at(1) == 90);
  engine.set_state("w", vector_of({5}));
  plan->run(feeds);
  BOOST_TEST(plan->output("y").at(1) == 250);
}

BOOST_AUTO_TEST_CASE(a_promised_state_is_made_once_and_unhoisted_work_runs_every_time) {
  Graph g;
  const Value square = map(g, g.state("w", {1}) * g.state("w", {1}));
  g.output("y", map(g, g.input("x", {2}) * square));
  Engine engine = engine_on("cpu");
  int made = 0;
  engine.promise_state("w", LazyTensor::made_by(DType::f32, {1}, [&] {
                         ++made;
                         return vector_of({2});
                       }));
  const auto plan = engine.compile(g, {.hoist = false});
  BOOST_TEST(made == 0);
  for (int run = 0; run < 2; ++run) BOOST_TEST(plan->profile({{"x", vector_of({1, 10})}}).size() == 2U);
  BOOST_TEST(plan->output("y").at(1) == 40);
  BOOST_TEST(made == 1);
}

BOOST_AUTO_TEST_CASE(wrong_feeds_and_states_are_named) {
  Graph g;
  g.output("y", map(g, g.input("x", {2}) * g.state("w", {2})));
  Engine engine = engine_on("reference");
  const auto plan = engine.compile(g);
  BOOST_TEST(fails_with(Fault::usage, "\"w\" has not been set", [&] { plan->run({}); }));
  engine.set_state("w", vector_of({1, 2}));
  BOOST_TEST(fails_with(Fault::usage, "\"x\" was not fed", [&] { plan->run({}); }));
  BOOST_TEST(fails_with(Fault::usage, "\"x\" must be f32 [2]", [&] { plan->run({{"x", vector_of({1})}}); }));
  BOOST_TEST(
      fails_with(Fault::usage, "\"w\" must be f32 [2]", [&] { engine.set_state("w", vector_of({1})); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
