// Which convolutions the fuser offers as a chain, and to whom.

#include "plans.hpp"
#include "runtime/backends.hpp"

namespace lamina::test {
namespace {

constexpr Index narrow = 8;
constexpr Index wide = 48;

struct Blocks {
  Graph graph;
  std::vector<Value> expanded;

  explicit Blocks(int count) {
    const Conv pointwise{square_window(2, 1)};
    Value x = graph.input("x", {1, narrow, 20, 18});
    for (int block = 0; block < count; ++block) {
      const auto weights = [&](const std::string& name, const Shape& shape) {
        return graph.state(name + std::to_string(block), shape);
      };
      x = map(graph, max(conv(graph, x, weights("expand", {wide, narrow, 1, 1}), pointwise), 0));
      expanded.push_back(x);
      x = conv(graph, x, weights("depthwise", {wide, 1, 3, 3}), {conv3x3.window, wide});
      x = conv(graph, map(graph, max(x, 0)), weights("project", {narrow, wide, 1, 1}), pointwise);
    }
    graph.output("y", x);
  }
};

Index convolutions_in(const Node& node) {
  return std::ranges::count_if(parts_of(node), [](const Node& part) { return part.as<Conv>() != nullptr; });
}

Shape chain_lengths(const Graph& graph, const Registry& registry) {
  Engine engine(open_backends(registry, {"cpu"}, {.threads = 2}));
  Shape lengths;
  for (const StepReport& step : working_steps(*run_like_reference(graph, engine), "chain"))
    lengths.push_back(convolutions_in(step.node));
  return lengths;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(chains)

BOOST_AUTO_TEST_CASE(they_are_cut_at_the_narrow_tensors) {
  BOOST_TEST((chain_lengths(Blocks(2).graph, plugin_registry()) == Shape{3, 3}));
}

BOOST_AUTO_TEST_CASE(a_tensor_with_another_reader_is_stored) {
  Blocks blocks(1);
  blocks.graph.output("expanded", blocks.expanded[0]);
  BOOST_TEST((chain_lengths(blocks.graph, plugin_registry()) == Shape{2}));
}

BOOST_AUTO_TEST_CASE(a_kernel_for_fused_nodes_is_never_offered_one) {
  Registry registry = plugin_registry();
  std::erase_if(registry.kernels, [](const KernelFactory& factory) { return factory.op == "chain"; });
  Index most = 0;
  const auto watch = [&](const Node& node, Device& /*device*/) {
    most = std::max(most, convolutions_in(node));
    return decline("it only watches");
  };
  registry.kernels.push_back({"cpu", "fused", watch, 1});
  BOOST_TEST(chain_lengths(Blocks(1).graph, registry).empty());
  BOOST_TEST(most == 1);
}

BOOST_AUTO_TEST_CASE(a_kernel_of_higher_priority_keeps_its_convolution) {
  Registry registry = plugin_registry();
  const KernelFactory reference = *std::ranges::find_if(registry.kernels, [](const KernelFactory& factory) {
    return factory.backend == "reference" && factory.op == "conv";
  });
  const auto take_projections = [&](const Node& node, Device& device) {
    return node.outputs[0].shape[1] == narrow ? reference.make(node, device) : decline("no projection");
  };
  registry.kernels.push_back({"cpu", "conv", take_projections, 1});
  BOOST_TEST((chain_lengths(Blocks(1).graph, registry) == Shape{2}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
