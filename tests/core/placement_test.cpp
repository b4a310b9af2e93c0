#include "plans.hpp"
#include "runtime/backends.hpp"

namespace lamina::test {
namespace {

KernelFactory reference_kernel(std::string_view op) {
  return *std::ranges::find_if(plugin_registry().kernels, [&](const KernelFactory& factory) {
    return factory.backend == "reference" && factory.op == op;
  });
}

/// Adds a backend, "partial", that runs forward convolutions without groups and nothing else.
Registry with_partial_backend() {
  Registry registry = plugin_registry();
  registry.backends.add("partial", *registry.backends.find("reference"));
  registry.kernels.push_back({"partial", "conv", [](const Node& node, Device& device) {
                                if (node.as<Conv>()->groups != 1) return decline("grouped convolution");
                                return reference_kernel("conv").make(node, device);
                              }});
  return registry;
}

/// One training step of two convolutions, the second with groups.
Graph small_network() {
  Graph g;
  const std::vector weights = {g.state("w1", {6, 3, 3, 3}), g.state("w2", {4, 3, 3, 3})};
  g.layer = "first";
  const Value hidden = map(g, tanh(conv(g, g.input("x", {2, 3, 5, 5}), weights[0], conv3x3) * 0.2));
  g.layer = "second";
  const Value y = conv(g, hidden, weights[1], {conv3x3.window, 2});
  const std::vector<Value> slopes = gradients(g, sum_all(g, y * y), weights);
  for (std::size_t i = 0; i < weights.size(); ++i)
    g.assign(weights[i], map(g, weights[i] - slopes[i] * 0.001));
  g.output("y", y);
  return g;
}

/// Doubles a tensor that it wants in blocks of four channels.
class BlockedDoubler final : public Kernel {
 public:
  [[nodiscard]] std::string variant() const override { return "blocked"; }
  [[nodiscard]] std::optional<Layout> layout(const Value& /*operand*/) const override {
    return Layout::blocked(4);
  }

  void run(const Arguments& arguments) override {
    const std::span source(arguments.inputs[0].data<float>(), arguments.inputs[0].bytes / sizeof(float));
    BOOST_TEST(source.size() == 2U * 8 * 3 * 3);
    std::ranges::transform(source, arguments.outputs[0].data<float>(), [](float x) { return 2 * x; });
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(placement)

BOOST_AUTO_TEST_CASE(a_partial_backend_trains_with_help_from_the_next) {
  Engine engine(open_backends(with_partial_backend(), {"partial", "cpu"}));
  const auto plan = run_like_reference(small_network(), engine);
  BOOST_TEST(!working_steps(*plan, "transfer").empty());
  for (const StepReport& step : plan->steps()) {
    if (step.node.as<Conv>() != nullptr)
      BOOST_TEST(step.backend == (step.node.layer == "first" ? "partial" : "cpu"));
  }
}

BOOST_AUTO_TEST_CASE(work_never_moves_to_a_backend_that_was_not_listed) {
  Engine engine(open_backends(with_partial_backend(), {"partial"}));
  for (const char* reason :
       {"layer \"second\", conv: partial: grouped convolution", "layer \"first\", map: partial: no kernel"}) {
    BOOST_TEST(fails_with(Fault::backend, reason, [&] { return engine.compile(small_network()); }));
  }
}

BOOST_AUTO_TEST_CASE(fusion_does_not_hide_a_node_from_a_preferred_kernel) {
  Registry registry = plugin_registry();
  registry.kernels.push_back({"cpu", "conv", reference_kernel("conv").make, 1});
  Engine engine(open_backends(registry, {"cpu"}));
  BOOST_TEST(working_steps(*run_like_reference(small_network(), engine), "conv").size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_kernel_gets_the_blocked_layout_that_it_asks_for) {
  Registry registry = plugin_registry();
  registry.kernels.push_back(
      {"cpu", "map", [](const Node&, Device&) { return accept<BlockedDoubler>(); }, 1});
  Graph g;
  g.output("y", map(g, map(g, g.input("x", {2, 6, 3, 3}) * 2) * 2));
  Engine engine(open_backends(registry, {"cpu"}));
  const auto plan = engine.compile(g, {.optimize = false, .guard = true});
  const Feeds feeds = seed(g, engine);
  plan->run(feeds);
  HostTensor expected = feeds.at("x");
  for (float& element : expected.values()) element *= 4;
  BOOST_TEST((plan->output("y") == expected));
  BOOST_TEST(working_steps(*plan, "copy").size() == 2U, "the tensor between the two kernels stays blocked");
}

BOOST_AUTO_TEST_CASE(a_preferred_backend_that_is_unavailable_is_skipped_aloud) {
  std::vector<std::string> reasons;
  const auto targets = open_backends(plugin_registry(), {"gpu", "reference@bf16", "cpu"}, {}, {},
                                     [&](const std::string& reason) { reasons.push_back(reason); });
  BOOST_TEST_REQUIRE(targets.size() == 1U);
  BOOST_TEST(targets[0].name == "cpu");
  BOOST_TEST(reasons.size() == 2U);
}

BOOST_AUTO_TEST_CASE(backend_names_are_checked) {
  const auto opening = [](const char* name) {
    return [name] { return open_backends(plugin_registry(), {name}, {}, "here"); };
  };
  BOOST_TEST(opening("auto")().front().name == "cpu");
  BOOST_TEST(fails_with(Fault::backend, "no plugin provides the backend \"gpu\"", opening("gpu")));
  BOOST_TEST(fails_with(Fault::backend, "has no device 99", opening("cpu:99")));
  BOOST_TEST(fails_with(Fault::usage, "must follow the colon", opening("cpu:first")));
  BOOST_TEST(fails_with(Fault::usage, "unknown precision \"fp8\"", opening("cpu@fp8")));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
