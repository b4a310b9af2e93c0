#include "onnx/helpers.hpp"

#include "model/network.hpp"
#include "train/builtins.hpp"

namespace lamina::test {

const Registry& all_layers() {
  static const Registry registry = builtin_registry();
  return registry;
}

Tensors outputs_of(const ModelFile& model, const Tensors& inputs, const Registry& registry) {
  Shapes shapes;
  Feeds feeds;
  for (const HostTensor& input : inputs) {
    feeds[input_feed(shapes.size())] = input;
    shapes.push_back(input.shape);
  }
  Network network = build_network(model.description, registry, shapes);
  BOOST_TEST(network.parameters.size() == model.tensors.size());
  for (const auto& [name, value] : network.outputs) network.graph.output(name, value);
  Engine engine = engine_on("cpu", 1);
  for (const auto& [name, tensor] : model.tensors) engine.set_state(name, tensor);
  const std::unique_ptr<Plan> plan = engine.compile(std::move(network.graph));
  plan->run(feeds);
  Tensors outputs;
  outputs.reserve(network.outputs.size());
  for (const NamedValue& output : network.outputs) outputs.push_back(plan->output(output.name));
  return outputs;
}

double worst_error(const Tensors& actual, const Tensors& expected) {
  BOOST_REQUIRE_EQUAL(actual.size(), expected.size());
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i)
    worst = std::max(worst, relative_error(actual[i], expected[i]));
  return worst;
}

ModelFile round_trip(const ModelFile& model, const Registry& registry) {
  const TempFolder folder;
  export_onnx(folder / "model.onnx", model, registry);
  return import_onnx(folder / "model.onnx", all_layers());
}

}  // namespace lamina::test
