// Plugins that take only a plain forward convolution, in networks that the CPU would fuse.

#include "core/plans.hpp"
#include "runtime/backends.hpp"

namespace lamina::test {
namespace {

/// The reference's convolution works on any host device.
Registry with_plain_convolution(const std::string& backend, int priority) {
  Registry registry = plugin_registry();
  registry.backends.add("partial", *registry.backends.find("reference"));
  const KernelFactory reference = *std::ranges::find_if(registry.kernels, [](const KernelFactory& factory) {
    return factory.backend == "reference" && factory.op == "conv";
  });
  registry.kernels.push_back({backend, "conv", reference.make, priority});
  return registry;
}

/// Two convolutions, with a map before, between and after them, and a scale that inference folds.
Graph network(bool trains) {
  Graph g;
  const std::vector weights = {g.state("w1", {8, 3, 3, 3}), g.state("w2", {8, 8, 3, 3}),
                               g.state("scale", {8, 1, 1}), g.state("shift", {8, 1, 1})};
  const Value first = conv(g, map(g, g.input("x", {2, 3, 6, 6}) * 0.5), weights[0], conv3x3);
  const Value hidden = map(g, max(map(g, first * weights[2] + weights[3]), 0));
  const Value y = map(g, tanh((conv(g, hidden, weights[1], conv3x3) + hidden) * 0.1));
  g.output("y", y);
  if (!trains) return g;
  const std::vector<Value> slopes = gradients(g, sum_all(g, y * y), weights);
  for (std::size_t i = 0; i < weights.size(); ++i)
    g.assign(weights[i], map(g, weights[i] - slopes[i] * 0.001));
  return g;
}

/// The convolutions that are left unfused, in inference and in training.
std::vector<StepReport> plain_convolutions(const Registry& registry,
                                           const std::vector<std::string>& backends) {
  std::vector<StepReport> all;
  for (const bool trains : {false, true}) {
    Engine engine(open_backends(registry, backends));
    std::ranges::copy(working_steps(*run_like_reference(network(trains), engine), "conv"),
                      std::back_inserter(all));
  }
  return all;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(plain_convolution_plugins)

BOOST_AUTO_TEST_CASE(the_cpu_alone_fuses_every_convolution) {
  BOOST_TEST(plain_convolutions(plugin_registry(), {"cpu"}).empty());
}

BOOST_AUTO_TEST_CASE(a_device_that_is_listed_first_gets_them_all) {
  const auto steps = plain_convolutions(with_plain_convolution("partial", 0), {"partial", "cpu"});
  BOOST_TEST(std::ranges::count(steps, "partial", &StepReport::backend) == 4);
}

BOOST_AUTO_TEST_CASE(a_kernel_of_higher_priority_on_the_cpu_gets_them_all) {
  const auto steps = plain_convolutions(with_plain_convolution("cpu", 1), {"cpu"});
  const std::string variant = plain_convolutions(plugin_registry(), {"reference"}).at(0).variant;
  BOOST_TEST(std::ranges::count(steps, variant, &StepReport::variant) == 4);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
