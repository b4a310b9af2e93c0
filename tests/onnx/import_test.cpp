#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "cli/workspace.hpp"
#include "config/keys.hpp"
#include "formats/onnx/operators.hpp"
#include "model/head.hpp"
#include "onnx/helpers.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;
using onnx::Attributes;
using onnx::Type;
using Names = std::vector<std::string>;

/// An ONNX graph whose input is "x", and whose output is that of its last node.
class Sketch {
 public:
  explicit Sketch(std::vector<onnx::Dimension> input, Index opset = 17) {
    document.opset = opset;
    document.inputs.push_back({"x", Type::float32, std::move(input)});
  }

  std::string node(const std::string& type, Names inputs, Attributes attributes = {}) {
    std::string name = std::string("t").append(std::to_string(document.operations.size()));
    document.operations.push_back({type, "", std::move(inputs), {name}, std::move(attributes)});
    document.outputs = {{name}};
    return name;
  }

  std::string integers(const Shape& values) {
    return node("Constant", {}, {{"value", onnx::Tensor::list(Type::int64, onnx::formulas_of(values))}});
  }

  std::string weight(const std::string& name, const Shape& shape) {
    const HostTensor values = random_tensor(shape, document.initializers.size());
    document.initializers[name] = std::make_shared<onnx::Tensor>(
        onnx::Tensor{Type::float32, shape, {values.values().begin(), values.values().end()}});
    return name;
  }

  [[nodiscard]] ModelFile imported() const { return onnx::import_document(document, "m.onnx", all_layers()); }

  onnx::Document document;
};

void check_mentions(const std::string& message, const Names& phrases) {
  for (const std::string& phrase : phrases)
    BOOST_TEST(message.find(phrase) != std::string::npos,
               "expected <" << phrase << "> in <" << message << ">");
}

Names types_of(const ModelFile& model) {
  Names types(model.description.layers.size());
  std::ranges::transform(model.description.layers, types.begin(), &LayerDescription::type);
  return types;
}

HostTensor sample_of(const HostTensor& batch, Index sample) {
  Shape shape = batch.shape;
  shape[0] = 1;
  const Index size = element_count(shape);
  return HostTensor::from(shape, batch.values().subspan(sample * size, size));
}

/// A batch must give what its samples give alone.
void check_samples_stay_apart(const ModelFile& model, const Shape& shape) {
  const HostTensor batch = random_tensor(shape, 7);
  const Tensors together = outputs_of(model, {batch});
  for (Index sample = 0; sample < shape[0]; ++sample) {
    Tensors own = together;
    for (HostTensor& output : own) output = sample_of(output, sample);
    BOOST_TEST(worst_error(own, outputs_of(model, {sample_of(batch, sample)})) < 1e-5);
  }
}

/// A classifier as CNTK and TensorFlow write one: batch 1 spelled out, and the biases apart.
Sketch old_classifier() {
  Sketch net({1, 1, 8, 8}, 8);
  std::string y =
      net.node("Conv", {"x", net.weight("stem.weight", {4, 1, 3, 3})}, {{"auto_pad", "SAME_UPPER"}});
  y = net.node("Relu", {net.node("Add", {y, net.weight("b1", {4, 1, 1})})});
  y = net.node("MatMul",
               {net.node("Reshape", {y, net.integers({1, 256})}), net.weight("head.weight", {256, 3})});
  net.node("Add", {net.weight("b2", {1, 3}), y});
  return net;
}

/// The bytes of a Protobuf field that holds fewer than 128.
std::string field(char number, const std::string& contents) {
  return std::string{static_cast<char>(number * 8 + 2), static_cast<char>(contents.size())}.append(contents);
}

/// A model that adds the two floats at byte 4 of another file to its input. Protobuf merges messages that
/// follow each other, so the tensor can be appended.
void write_with_external_data(TempFolder& folder, const std::string& location) {
  Sketch net({"n", 2});
  net.node("Add", {"x", "w"});
  fs::create_directories(folder / "model");
  onnx::write_document(folder / "model/m.onnx", net.document);
  const auto entry = [](const std::string& key, const std::string& value) {
    return field(13, field(1, key) + field(2, value));
  };
  const std::string two_external_floats = "\x08\x02\x10\x01\x70\x01";
  std::ofstream(folder / "model/m.onnx", std::ios::app) << field(
      7, field(5, two_external_floats + field(8, "w") + entry("location", location) + entry("offset", "4")));
}

boost::test_tools::assertion_result has_shared_models(boost::unit_test::test_unit_id /*unit*/) {
  return std::getenv("LAMINA_TEST_DATA") != nullptr;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(importing)

BOOST_AUTO_TEST_CASE(a_classifier_becomes_ordinary_layers) {
  Sketch net = old_classifier();
  net.node("Softmax", {net.document.outputs[0].name});
  net.document.metadata["names"] = "{0: 'cat', 1: \"dog's\", 2: 'eel'}";
  const ModelFile model = net.imported();

  BOOST_TEST(types_of(model) == Names({"conv", "relu", "flatten", "dense", "softmax"}),
             boost::test_tools::per_element());
  for (const char* name : {"stem.weight", "stem.bias", "head.weight", "head.bias"})
    BOOST_TEST(model.tensors.contains(name));
  BOOST_TEST(model.description.layers[head_layers(model.description).at(0)].name == "head");
  BOOST_TEST(get_key(model.task, {"scores"}).text == "probabilities");
  BOOST_TEST(model.classes == Names({"cat", "dog's", "eel"}), boost::test_tools::per_element());
  check_samples_stay_apart(model, {3, 1, 8, 8});
}

BOOST_AUTO_TEST_CASE(a_bias_stays_apart_from_a_layer_that_others_read) {
  Sketch net({1, 1, 2});
  const std::string y = net.node("Conv", {"x", net.weight("w", {1, 1, 1})});
  net.node("Sub", {net.node("Add", {net.node("Identity", {y}), net.weight("b", {1, 1})}), y});
  const HostTensor bias = HostTensor::filled({1, 1, 2}, net.document.initializers["b"]->reals[0]);
  BOOST_TEST(worst_error(outputs_of(net.imported(), {random_tensor({1, 1, 2}, 1)}), {bias}) < 1e-5);
}

BOOST_AUTO_TEST_CASE(a_fixed_batch_widens_while_the_samples_stay_apart) {
  // ShuffleNet's split, which folds the batch into the channels and then moves it off axis 0.
  Sketch net({1, 8, 3, 3});
  std::string y = net.node("Transpose", {net.node("Reshape", {"x", net.integers({4, 2, 9})})},
                           {{"perm", Shape{1, 0, 2}}});
  y = net.node("Reshape", {y, net.integers({2, -1, 4, 3, 3})});
  y = net.node("Gather", {y, net.node("Constant", {}, {{"value_int", Index{1}}})});
  net.node("Resize",
           {net.node("Mul", {y, net.weight("grid", {1, 1, 3, 3})}), "", "", net.integers({1, 4, 5, 5})});
  check_samples_stay_apart(net.imported(), {3, 8, 3, 3});
}

BOOST_AUTO_TEST_CASE(spelled_out_shuffles_become_layers) {
  Sketch net({1, 12, 2, 5});
  const auto shuffle = [&](const std::string& x, const Shape& apart, const Shape& order,
                           const Shape& result) {
    const std::string moved =
        net.node("Transpose", {net.node("Reshape", {x, net.integers(apart)})}, {{"perm", order}});
    return net.node("Reshape", {moved, net.integers(result)});
  };
  shuffle(shuffle("x", {1, 3, 4, 2, 5}, {0, 2, 1, 3, 4}, {1, -1, 2, 5}), {-1, 3, 2, 2, 2, 5},
          {0, 1, 4, 2, 5, 3}, {-1, 3, 4, 10});
  const ModelFile model = net.imported();
  BOOST_TEST(types_of(model) == Names({"channel_shuffle", "pixel_shuffle"}),
             boost::test_tools::per_element());

  // As a constant, the input goes through the operators one by one.
  net.weight("x", {1, 12, 2, 5});
  net.document.inputs[0].name = "unused";
  const Tensors input = {net.document.initializers["x"]->on_host()};
  BOOST_TEST(worst_error(outputs_of(model, input), outputs_of(net.imported(), input)) == 0);
}

BOOST_AUTO_TEST_CASE(metadata_give_the_task_and_the_preprocessing) {
  Sketch net({1, 3, 2, 2});
  net.document.inputs[0].type = Type::uint8;
  net.node("Reshape", {"x", net.integers({1, 2, 6})});
  BOOST_TEST((net.imported().task.kind == Setting::Kind::null));
  net.document.metadata = {{"stride", "32"}, {"names", "['a']"}, {"Image.BitmapPixelFormat", "Bgr8"}};
  const Setting config = config_of(net.imported());
  BOOST_TEST(get_key(config, {"task", "head"}).text == "yolov5");
  BOOST_TEST(get_key(config, {"data", "resize", "fit"}).text == "letterbox");
  BOOST_TEST(get_key(config, {"data", "channel_order"}).text == "bgr");
  BOOST_TEST(std::stod(get_key(config, {"data", "normalize", "std"}).text) == 1.0 / 255);
}

BOOST_AUTO_TEST_CASE(probabilities_are_seen_through_a_reshape_in_any_order_of_nodes) {
  Sketch net({"n", 3, 1, 1});
  net.node("Reshape", {net.node("Softmax", {"x"}, {{"axis", Index{1}}}), net.integers({-1, 3})});
  std::ranges::reverse(net.document.operations);
  const ModelFile model = net.imported();
  BOOST_TEST(get_key(model.task, {"scores"}).text == "probabilities");
  BOOST_TEST(types_of(model) == Names({"softmax", "flatten"}), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(the_trial_size_leaves_no_trace) {
  Sketch last({1, "h", "w", 3});
  last.node("Resize", {"x", "", "", last.integers({1, 256, 256, 3})});
  BOOST_TEST(
      (outputs_of(last.imported(), {HostTensor::zeros({1, 10, 12, 3})})[0].shape == Shape{1, 256, 256, 3}));
  Sketch first({"n", 3, "h", "w"});
  first.node("Resize", {"x", "", "", first.integers({3, 5, 5})}, {{"axes", Shape{1, 2, 3}}});
  BOOST_TEST((outputs_of(round_trip(first.imported()), {HostTensor::zeros({1, 3, 10, 12})})[0].shape ==
              Shape{1, 3, 5, 5}));
  Sketch baked({1, 1, "h", "w"});
  baked.node("Reshape", {"x", baked.integers({1, 640, 640})});
  BOOST_CHECK_NO_THROW(std::ignore = baked.imported());
}

BOOST_AUTO_TEST_CASE(padding_may_lie_below_every_number) {
  Sketch net({1, 1, 2}, 10);
  const std::string padded =
      net.node("Pad", {"x"}, {{"pads", Shape{0, 0, 0, 0, 0, 1}}, {"value", -INFINITY}});
  net.node("MaxPool", {padded}, {{"kernel_shape", Shape{2}}});
  const HostTensor x = HostTensor::filled({1, 1, 2}, -5);
  BOOST_TEST((outputs_of(round_trip(net.imported()), {x})[0] == x));
}

BOOST_AUTO_TEST_CASE(an_empty_tensor_cannot_claim_many_rows) {
  Sketch net({1, 2});
  net.node("Transpose", {net.weight("w", {1 << 15, 1 << 15, 0})}, {{"perm", Shape{1, 0, 2}}});
  check_mentions(error_of(Fault::data, [&] { std::ignore = net.imported(); }), {"an empty tensor of shape"});
}

BOOST_AUTO_TEST_CASE(a_model_that_mixes_samples_keeps_its_batch) {
  const std::vector<std::function<void(Sketch&)>> mixers = {
      [](Sketch& net) { net.node("ReduceMean", {"x"}); },
      [](Sketch& net) { net.node("Softmax", {"x"}, {{"axis", Index{0}}}); },
      [](Sketch& net) { net.node("Add", {"x", net.weight("w", {4, 4})}); },
      [](Sketch& net) { net.node("Concat", {"x", "x"}, {{"axis", Index{0}}}); },
      [](Sketch& net) { net.node("MatMul", {net.node("Transpose", {"x"}), "x"}); },
      [](Sketch& net) { net.node("Reshape", {"x", net.integers({2, 2})}); }};
  for (const auto& mix : mixers) {
    Sketch net({1, 4});
    mix(net);
    const ModelFile model = net.imported();
    BOOST_TEST(outputs_of(model, {random_tensor({1, 4}, 1)}).size() == 1);
    check_mentions(
        error_of(Fault::usage, [&] { std::ignore = outputs_of(model, {random_tensor({4, 4}, 1)}); }),
        {"batches of exactly 1, not 4"});
  }
}

BOOST_AUTO_TEST_CASE(sizes_stay_symbolic_in_a_saved_model) {
  // Adds each column's number, then halves the width, rounding down.
  Sketch net({"n", 1, "w"});
  const std::string width = net.node("Squeeze", {net.node("Shape", {"x"}, {{"start", Index{-1}}})});
  const std::string columns = net.node("Range", {net.integers({0}), width, net.integers({1})});
  const std::string sum = net.node("Add", {"x", net.node("Cast", {columns}, {{"to", Index{1}}})});
  net.node("Slice", {sum, net.integers({0}), net.node("Div", {width, net.integers({2})}), net.integers({2})});
  const TempFolder folder;
  write_model_file(folder / "m.safetensors", net.imported());
  const ModelFile saved = read_model_file(folder / "m.safetensors", all_layers());
  for (const ModelFile& model : {saved, round_trip(saved)}) {
    BOOST_TEST((outputs_of(model, {HostTensor::filled({1, 1, 7}, 5)})[0] ==
                HostTensor::from({1, 1, 3}, std::vector<float>{5, 6, 7})));
    BOOST_TEST(
        (outputs_of(model, {HostTensor::filled({2, 1, 2}, 5)})[0] == HostTensor::filled({2, 1, 1}, 5)));
  }
}

BOOST_AUTO_TEST_CASE(outputs_may_be_inputs_constants_and_repeats) {
  Sketch net({"n", 2});
  const std::string y = net.node("Neg", {"x"});
  net.document.outputs = {{y}, {"x"}, {y}, {net.weight("w", {3})}};
  const Tensors outputs = outputs_of(net.imported(), {HostTensor::filled({1, 2}, 4)});
  const HostTensor negative = HostTensor::filled({1, 2}, -4);
  BOOST_TEST(worst_error(outputs, {negative, HostTensor::filled({1, 2}, 4), negative,
                                   net.document.initializers["w"]->on_host()}) == 0);
}

BOOST_AUTO_TEST_CASE(all_that_is_unsupported_is_listed) {
  Sketch net({1, 3, 8, 8});
  net.node("Einsum", {"x"});
  const std::string first = net.node("LRN", {"x"}, {{"size", Index{2}}});
  std::string y = net.node("Sin", {net.node("Sin", {first})});
  y = net.node("Resize", {y},
               {{"coordinate_transformation_mode", "tf_crop_and_resize"}, {"colour", Index{1}}});
  net.node("com.microsoft.FusedConv", {y});
  const std::string message = error_of(Fault::data, [&] { std::ignore = net.imported(); });
  check_mentions(
      message, {"m.onnx", R"(Sin "t2", "t3": the operator is not supported)", R"(LRN "t1": an even size)",
                R"(Resize "t4": coordinate_transformation_mode = tf_crop_and_resize)", "the attribute colour",
                "com.microsoft.FusedConv"});
  BOOST_TEST(message.find("Einsum") == std::string::npos, "no output needs it");
}

BOOST_AUTO_TEST_CASE(malformed_nodes_are_refused) {
  // Every operator, on seeded inputs and attributes that are mostly wrong for it.
  std::mt19937 random(1);
  const auto number = [&] { return Index{static_cast<int>(random() % 7)} - 2; };
  const auto numbers = [&] {
    Shape all(random() % 5);
    std::ranges::generate(all, number);
    return all;
  };
  int accepted = 0;
  for (const auto& [type, known] : onnx::supported_operators()) {
    for (int round = 0; round < 100; ++round) {
      Sketch net({2, 2, 3, 3}, 7 + Index{round % 16});
      const Names choices = {"x",
                             "x",
                             "",
                             net.node("ReduceMax", {"x"}, {{"keepdims", Index{0}}}),
                             net.node("Shape", {"x"}),
                             net.integers(numbers()),
                             net.integers({number()}),
                             net.weight("w", Shape(random() % 5, 2))};
      Names inputs(random() % 6);
      for (std::string& input : inputs) input = choices[random() % choices.size()];
      Attributes attributes;
      std::istringstream names(known.attributes);
      for (std::string name; names >> name;) {
        if (random() % 3 != 0 || name.find('=') != std::string::npos) continue;
        attributes[name] =
            name.ends_with('s') || name.ends_with("shape") ? onnx::Attribute(numbers()) : number();
      }
      net.node(type, inputs, attributes);
      BOOST_TEST_INFO_SCOPE(type << ", round " << round);
      try {
        std::ignore = net.imported();
        ++accepted;
      } catch (const Error& error) {
        BOOST_TEST((error.fault() == Fault::data), error.what());
      }
    }
  }
  BOOST_TEST(accepted > 1000);
}

BOOST_AUTO_TEST_CASE(damaged_files_are_refused) {
  TempFolder folder;
  onnx::write_document(folder / "m.onnx", old_classifier().document);
  fs::resize_file(folder / "m.onnx", fs::file_size(folder / "m.onnx") / 2);
  for (const fs::path& file :
       {folder / "m.onnx", folder.write("empty.onnx", ""), folder.write("text.onnx", "version 1\n")})
    check_mentions(error_of(Fault::data, [&] { std::ignore = import_onnx(file, all_layers()); }),
                   {file.string(), "not an ONNX"});
}

BOOST_AUTO_TEST_CASE(external_data_comes_only_from_the_models_folder) {
  TempFolder folder;
  const std::array<float, 3> stored = {9, 1, 2};
  const std::string_view bytes(reinterpret_cast<const char*>(stored.data()), sizeof stored);
  const fs::path outside = folder.write("w.bin", bytes);
  folder.write("model/data/w.bin", bytes);
  folder.write("model/short.bin", bytes.substr(1));
  fs::create_symlink(outside, folder / "model/link.bin");
  const auto import_from = [&](const std::string& location) {
    write_with_external_data(folder, location);
    return import_onnx(folder / "model/m.onnx", all_layers());
  };
  BOOST_TEST((outputs_of(import_from("data/w.bin"), {HostTensor::zeros({1, 2})})[0] ==
              HostTensor::from({1, 2}, std::span(stored).last(2))));
  for (const std::string& location : Names{"../w.bin", "link.bin", outside.string()})
    check_mentions(error_of(Fault::data, [&] { import_from(location); }),
                   {"m.onnx", "not inside the model's folder"});
  check_mentions(error_of(Fault::data, [&] { import_from("nothing/../link.bin"); }), {"cannot be opened"});
  check_mentions(error_of(Fault::data, [&] { import_from("short.bin"); }), {"too short"});
  check_mentions(error_of(Fault::data, [&] { import_from("absent.bin"); }), {"absent.bin"});
}

BOOST_AUTO_TEST_CASE(an_imported_model_can_be_fine_tuned) {
  Workspace work;
  onnx::write_document(work / "m.onnx", old_classifier().document);
  const std::string config = work.read("net.yaml");
  work.write("tune.yaml", "model: {import: m.onnx}\n" + config.substr(config.find("data:")));
  check_mentions(work.succeed("train tune.yaml --out run --json --threads 1 train.epochs=8"),
                 {"\"top1\":1.0"});
}

BOOST_AUTO_TEST_CASE(published_models_take_any_batch, *boost::unit_test::precondition(has_shared_models)) {
  for (const fs::path& file : fs::directory_iterator(fs::path(std::getenv("LAMINA_TEST_DATA")) / "onnx")) {
    BOOST_TEST_INFO_SCOPE(file);
    const ModelFile model = import_onnx(file, all_layers());
    const Shape batch = batch_shapes(model.description, 2, 64)[0];
    check_samples_stay_apart(model, batch);
    const Tensors input = {random_tensor(batch, 1)};
    BOOST_TEST(worst_error(outputs_of(round_trip(model), input), outputs_of(model, input)) < 1e-5);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
