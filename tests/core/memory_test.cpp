#include <atomic>
#include <cstdlib>

#include "plans.hpp"

namespace {

std::atomic<std::size_t> allocations = 0;

}  // namespace

// Counts the allocations of the whole process, plugins included.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++allocations;
  void* memory = std::malloc(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace lamina::test {

BOOST_AUTO_TEST_SUITE(memory)

BOOST_AUTO_TEST_CASE(a_long_chain_needs_room_for_two_tensors) {
  Graph g;
  Value x = g.input("x", {64, 64});
  for (int i = 0; i < 20; ++i) x = transpose(g, map(g, tanh(x)), {1, 0});
  g.output("y", x);
  Engine engine = engine_on("cpu");
  BOOST_TEST(run_like_reference(g, engine)->memory_bytes() == 2 * storage_bytes(x));
}

BOOST_AUTO_TEST_CASE(slices_and_concatenations_along_the_outer_axis_are_views) {
  for (const int axis : {0, 1}) {
    Graph g;
    const Value x = g.input("x", {4, 64});
    const Value joined = concat(g, {map(g, exp(x)), map(g, tanh(x))}, axis);
    g.output("y", map(g, slice(g, joined, axis, 3, 2) * 2));
    Engine engine = engine_on("cpu");
    BOOST_TEST(working_steps(*run_like_reference(g, engine), "copy").size() == (axis == 0 ? 0U : 2U));
  }
}

BOOST_AUTO_TEST_CASE(a_plan_survives_a_larger_one_growing_the_shared_memory) {
  const auto doubling = [](Index size) {
    Graph g;
    g.output("y", map(g, g.input("x", {size}) * 2));
    return g;
  };
  Engine engine = engine_on("cpu");
  const auto small = run_like_reference(doubling(2), engine);
  run_like_reference(doubling(1 << 20), engine);
  small->run({{"x", vector_of({3, 4})}});
  BOOST_TEST(floats(small->output("y")) == std::vector<float>({6, 8}));
}

BOOST_AUTO_TEST_CASE(each_weight_is_updated_before_the_next_gradient_needs_room) {
  Graph g;
  std::vector<Value> weights;
  Value x = g.input("x", {2, 128});
  for (int i = 0; i < 8; ++i)
    x = map(g, tanh(matmul(g, x, weights.emplace_back(g.state(std::to_string(i), {128, 128}))) * 0.1));
  const std::vector<Value> slopes = gradients(g, sum_all(g, x * x), weights);
  for (std::size_t i = 0; i < weights.size(); ++i)
    g.assign(weights[i], map(g, weights[i] - slopes[i] * 0.01));
  Engine engine = engine_on("cpu", 1);
  BOOST_TEST(run_like_reference(g, engine)->memory_bytes() < 12 * storage_bytes(weights[0]));
}

BOOST_AUTO_TEST_CASE(the_backward_pass_works_out_a_large_sum_again) {
  Graph g;
  const std::vector weights = {g.state("w1", {2, 2, 1, 1}), g.state("w2", {2, 2, 1, 1}),
                               g.state("w3", {2, 2, 1, 1})};
  const Value x = g.input("x", {2, 2, 1024, 768});
  const Conv pointwise{square_window(2, 1)};
  const Value branch = conv(g, x, weights[0], pointwise);
  const Value sum = map(g, branch * branch + x);
  const Value y =
      map(g, conv(g, sum, weights[1], pointwise) * conv(g, sum, weights[2], pointwise) + sum * sum);
  const std::vector<Value> slopes = gradients(g, sum_all(g, y), weights);
  for (std::size_t i = 0; i < weights.size(); ++i) g.output(std::to_string(i), slopes[i]);

  Engine engine = engine_on("cpu");
  const Feeds feeds = seed(g, engine);
  const auto plain = engine.compile(g, {.optimize = false});
  const auto plan = engine.compile(g);
  plain->run(feeds);
  plan->run(feeds);
  for (const auto& [name, value] : g.outputs)
    BOOST_TEST(relative_error(plan->output(name), plain->output(name)) < 2e-5);
  const auto has_output = [&](const StepReport& step) { return contains(step.node.outputs, sum); };
  BOOST_TEST(std::ranges::any_of(plan->steps(), has_output));
  for (const StepReport& step : plan->steps()) {
    if (find_part<ConvWeightGrad>(step.node) != nullptr) BOOST_TEST(!contains(step.node.inputs, sum));
  }
}

BOOST_AUTO_TEST_CASE(a_training_step_allocates_nothing) {
  Graph g;
  const std::vector weights = {g.state("w1", {16, 3, 3, 3}), g.state("w2", {16, 16, 3, 3}),
                               g.state("w3", {1024, 4})};
  Value x = conv(g, g.input("x", {8, 3, 32, 32}), weights[0], {square_window(2, 3, 2, 1)});
  x = pool(g, conv(g, map(g, max(x, 0)), weights[1], conv3x3), {.window = square_window(2, 2, 2)});
  const Value loss = sum_all(g, tanh(matmul(g, reshape(g, x, {8, 1024}), weights[2])));
  const std::vector<Value> slopes = gradients(g, loss, weights);
  for (std::size_t i = 0; i < weights.size(); ++i)
    g.assign(weights[i], map(g, weights[i] - slopes[i] * 0.01));
  g.output("loss", loss);

  Engine engine = engine_on("cpu");
  const Feeds feeds = seed(g, engine);
  const auto plan = engine.compile(g);
  const std::size_t at_start = allocations;
  plan->run(feeds);
  const std::size_t after_first = allocations;
  plan->run(feeds);
  const std::size_t after_second = allocations;
  BOOST_TEST(after_first > at_start);
  BOOST_TEST(after_second == after_first);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
