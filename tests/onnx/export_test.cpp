#include <algorithm>

#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "formats/files.hpp"
#include "formats/yaml.hpp"
#include "model/network.hpp"
#include "onnx/helpers.hpp"

namespace lamina::test {
namespace {

/// With random weights. Statistics are positive.
ModelFile model_of(const std::string& input, const std::string& layers,
                   const Registry& registry = all_layers()) {
  Options options(parse_yaml(fmt::format("input: {}\nlayers: [{}]", input, layers), {.source = "net.yaml"}));
  ModelFile model{read_description(options, registry)};
  for (const Parameter& tensor :
       build_network(model.description, registry, batch_shapes(model.description, 1, 8)).parameters)
    model.tensors[tensor.name] =
        random_tensor(tensor.value.shape, hash_name(tensor.name), tensor.trainable ? -1 : 0.5);
  return model;
}

/// What is exported must agree on a batch that the exporter did not try.
void check_round_trip(const ModelFile& model, const Registry& registry = all_layers()) {
  const Tensors input = {random_tensor(batch_shapes(model.description, 3, 10)[0], 1, -4, 4)};
  BOOST_TEST(worst_error(outputs_of(round_trip(model, registry), input), outputs_of(model, input, registry)) <
             1e-5);
}

/// Stands for a plugin's layer: the exporter knows only its ops.
class Stranger final : public Layer {
 public:
  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    Value y =
        conv(graph, inputs[0], context.parameter("filters", {4, 4, 3, 3}, {}), {square_window(2, 3, 1, 1)});
    y = pixel_shuffle(graph, channel_shuffle(graph, y, 2), 2);
    y = resample(graph, y, {Interpolation::linear, {0.7, 1.1}, {0.2, -0.3}}, {9, 8});
    y = pad(graph, slice(graph, y, 2, 8, 4, -2), {0, 1, 0, 0}, {0, 0, 2, 0}, 3);
    y = map(graph, select(y < 0, erf(y), y) * coordinate(3) + reduce(graph, Reducer::argmax, y, {2}));
    y = transpose(graph, matmul(graph, y, y, {.transpose_b = true}), {0, 2, 1, 3});
    return reshape(graph, y, {y.shape[0] * 2, y.size() / y.shape[0] / 2});
  }
};

}  // namespace

BOOST_AUTO_TEST_SUITE(exporting)

BOOST_AUTO_TEST_CASE(every_layer_comes_back) {
  InputFile file(std::filesystem::path(LAMINA_SOURCE_DIR) / "tests/onnx/layers.yaml");
  std::set<std::string> covered;
  for (const Setting& item : parse_yaml(file.read_text(file.remaining(), "its text"), {}).items) {
    for (const Setting& layers : item.items) {
      BOOST_TEST_INFO_SCOPE(layers.text << " on " << item.key);
      const ModelFile model = model_of(item.key, layers.text);
      for (const LayerDescription& layer : model.description.layers) covered.insert(layer.type);
      check_round_trip(model);
    }
  }
  BOOST_TEST(covered == all_layers().layers.names(), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(an_unknown_layer_is_written_as_its_ops) {
  Registry registry = all_layers();
  registry.layers.add("stranger", factory<Stranger>());
  check_round_trip(model_of("[4, 6, 5]", "stranger", registry), registry);
}

BOOST_AUTO_TEST_CASE(operators_and_names_are_recognisable) {
  const TempFolder folder;
  export_onnx(
      folder / "m.onnx",
      model_of("[2, null, null]",
               "{type: conv, name: stem, channels: 2, kernel: 3}, {type: conv, name: again, channels: 2, "
               "kernel: 3, share: stem}, batch_norm, relu, {type: max_pool, kernel: 2}, upsample, dropout, "
               "global_avg_pool, flatten, {type: dense, units: 3}, {type: softmax, name: scores}"),
      all_layers());
  const onnx::Document document = onnx::read_document(folder / "m.onnx");
  std::string types;
  for (const onnx::Operation& operation : document.operations) types.append(operation.type).append(" ");
  BOOST_TEST(types ==
             "Conv Conv BatchNormalization Relu MaxPool Resize GlobalAveragePool Flatten Gemm Softmax ");
  BOOST_TEST((document.operations[1].inputs == std::vector<std::string>{"stem", "stem.weight", "stem.bias"}));
  BOOST_TEST((document.inputs[0].shape == std::vector<onnx::Dimension>{"batch", 2, "height", "width"}));
  BOOST_TEST((document.outputs[0].shape == std::vector<onnx::Dimension>{"batch", 3}));
  BOOST_TEST(document.outputs[0].name == "scores");
  BOOST_TEST(import_onnx(folder / "m.onnx", all_layers()).description.layers[1].share == "stem");
}

BOOST_AUTO_TEST_CASE(an_axis_is_open_only_where_that_is_sound) {
  const TempFolder folder;
  const std::string layer = "{type: adaptive_avg_pool, size: 3}";
  BOOST_TEST(export_onnx(folder / "m.onnx", model_of("[1, 8, 8]", "upsample"), all_layers(), true).any_size);
  BOOST_TEST(!export_onnx(folder / "m.onnx", model_of("[1, 8, 8]", layer), all_layers(), true).any_size);
  BOOST_TEST(!export_onnx(folder / "m.onnx", model_of("[4]", "{type: view, shape: [2, 2]}"), all_layers())
                  .any_batch);
  BOOST_CHECK_THROW(export_onnx(folder / "m.onnx", model_of("[1, null, null]", layer), all_layers()), Error);
}

BOOST_AUTO_TEST_CASE(a_trained_model_predicts_as_before_in_every_format) {
  Workspace work;
  work.succeed("train net.yaml --out run --threads 1");
  const HostTensor noise = random_tensor({64}, 1, 0, 256, DType::u8);
  const std::span<const std::uint8_t> pixels = noise.values<std::uint8_t>();
  work.write("bar.png",
             png_bytes({.width = 8, .height = 8, .channels = 1, .pixels = {pixels.begin(), pixels.end()}}));
  const auto answer = [&](const std::string& model) {
    return work.succeed("predict --threads 1 " + model + " bar.png");
  };
  for (const std::string name : {"m.onnx", "m.safetensors", "m.yaml"}) {
    work.succeed("export run/last.safetensors " + name);
    BOOST_TEST(answer(name) == answer("run/last.safetensors"), name);
  }
  BOOST_TEST(!read_model_file(work / "run/last.safetensors", all_layers()).training_state.empty());
  BOOST_TEST(read_model_file(work / "m.safetensors", all_layers()).training_state.empty());

  expect_failure(work.lamina("export m.onnx ./m.onnx"), 2, {"the model is read from this file"});
  expect_failure(work.lamina("export m.yaml m.weights.safetensors"), 2, {"the model is read from this file"});
  expect_failure(work.lamina("export m.onnx m.pt"), 2, {".onnx, .safetensors or .yaml"});
  expect_failure(work.lamina("export net.yaml fresh.onnx"), 0, {"has no weights"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
