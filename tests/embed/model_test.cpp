#include <nlohmann/json.hpp>

#include <lamina/layer.hpp>

#include "embed/models.hpp"
#include "formats/npy.hpp"

namespace lamina::test {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

/// The image as a camera might deliver it: `order` spells a pixel's bytes, and rows have 5 to spare.
std::vector<std::uint8_t> frame_of(const Image& image, std::string_view order, bool bottom_first) {
  std::vector<std::uint8_t> bytes;
  for (Index row = 0; row < image.height; ++row) {
    const Index y = bottom_first ? image.height - 1 - row : row;
    for (Index x = 0; x < image.width; ++x) {
      for (const char letter : order) {
        const std::size_t channel = std::string_view(image.channels == 1 ? "y" : "rgb").find(letter);
        bytes.push_back(letter == 'a' ? 77 : image.pixels[(y * image.width + x) * image.channels + channel]);
      }
    }
    bytes.insert(bytes.end(), 5, 99);
  }
  return bytes;
}

Json json_of(const RankedClass& ranked) {
  return {{"class_id", ranked.id}, {"name", ranked.name}, {"score", ranked.score}};
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(embedded_model, Models)

BOOST_AUTO_TEST_CASE(classes_are_those_that_the_program_gives) {
  succeed("train net.yaml --out run train.epochs=1");
  succeed("export run/best.safetensors net.onnx");
  write_image(path() / "photo.png", noise(21, 13));
  for (const std::string file : {"run/best.safetensors", "net.onnx"}) {
    Model model(path() / file, {.top = 2});
    Json classes;
    for (const RankedClass& ranked : model.predict(path() / "photo.png").classes())
      classes.push_back(json_of(ranked));
    BOOST_TEST(classes ==
               Json::parse(succeed("predict " + file + " photo.png --top 2 --json")).at("classes"));
    BOOST_TEST(model.task() == "classify");
    BOOST_TEST(model.class_names().at(0) == "top");
    BOOST_TEST((model.input_shapes() == std::vector<Shape>{{1, 8, 8}}));
  }
  const Model bare(path() / "bare.yaml",
                   {.backends = {"reference"}, .weights = path() / "run/best.safetensors"});
  BOOST_TEST(bare.class_names().at(0) == "top");
  BOOST_TEST(bare.devices().at(0).starts_with("reference: "));
}

BOOST_AUTO_TEST_CASE(detections_are_those_that_the_program_gives) {
  const fs::path file = trained("detector", R"(task: {type: detect, anchors: [[8, 8], [12, 12]]}
model: {input: [3, 32, 32], layers: [{type: conv, channels: 16, kernel: 8, stride: 8}]})");
  const Image photo = noise(90, 50);
  write_image(path() / "photo.png", photo);
  Json detections;
  for (const auto& [what, box] :
       Model(file, {.overrides = {"task.conf=0.0001"}}).predict(photo).detections()) {
    detections.push_back(json_of(what));
    detections.back()["box"] = {box.left, box.top, box.right, box.bottom};
  }
  BOOST_TEST(!detections.empty());
  BOOST_TEST(detections ==
             Json::parse(succeed("predict detector/best.safetensors photo.png --conf 0.0001 --json"))
                 .at("detections"));
}

BOOST_AUTO_TEST_CASE(a_restored_picture_is_the_one_that_the_program_writes) {
  const fs::path file = trained("enlarger", R"(task: restore
model:
  input: [3, 8, 8]
  layers: [{type: conv, channels: 12, kernel: 3, padding: same}, {type: pixel_shuffle, scale: 2}])");
  const Image photo = noise(37, 22);
  write_image(path() / "photo.png", photo);
  succeed("predict enlarger/best.safetensors photo.png --tile 16 --out large");
  const Image restored = Model(file, {.tile = 16}).predict(photo).restored();
  BOOST_TEST(restored.width == 74);
  BOOST_TEST((restored == read_image(path() / "large/photo.png")));
}

BOOST_AUTO_TEST_CASE(tensors_give_raw_outputs_and_a_sample_each) {
  const fs::path file = trained("pair", R"(task: regress
model:
  input: {left: [5], right: [5]}
  layers: [{type: add, from: [left, right]}, {type: dense, units: 2}])");
  const HostTensor left = random_tensor({3, 5}, 1);
  const HostTensor right = random_tensor({3, 5}, 2);
  write_npy(path() / "left.npy", left);
  write_npy(path() / "right.npy", right);
  succeed("predict pair/best.safetensors left.npy right.npy --out raw");

  Model model(file);
  const Answer answer = model.predict({left, {right}});
  BOOST_TEST((answer.outputs == std::vector{read_npy(path() / "raw/output_0.npy")}));
  BOOST_TEST((model.predict({path() / "left.npy", {right}}).outputs == answer.outputs));
  BOOST_TEST(answer.values(2).at(1) == answer.outputs[0].at(5));
  BOOST_CHECK_EXCEPTION(std::ignore = answer.values(3), Error, blames(Fault::usage, "no sample 3"));
  BOOST_CHECK_EXCEPTION(std::ignore = answer.classes(), Error,
                        blames(Fault::usage, "values(), not classes()"));
  BOOST_CHECK_EXCEPTION(std::ignore = model.predict(left), Error, blames(Fault::usage, "has 2 inputs"));
  BOOST_CHECK_EXCEPTION(std::ignore = model.predict({left, {random_tensor({2, 5}, 3)}}), Error,
                        blames(Fault::data, "input \"right\": the tensor has shape [2, 5]"));
}

BOOST_AUTO_TEST_CASE(every_pixel_format_and_stride_gives_the_same_answer) {
  Model model(classifier());
  using enum PixelFormat;
  const std::map<PixelFormat, std::string_view> orders = {{rgb, "rgb"},   {bgr, "bgr"},      {rgba, "rgba"},
                                                          {bgra, "bgra"}, {argb, "argb"},    {abgr, "abgr"},
                                                          {grey, "y"},    {grey_alpha, "ya"}};
  for (const auto& [format, order] : orders) {
    const Image image = noise(23, 19, 0, order[0] == 'y' ? 1 : 3);
    write_image(path() / "photo.png", image);
    const std::vector<HostTensor> expected = model.predict(path() / "photo.png").outputs;
    const Index stride = 23 * std::ssize(order) + 5;
    const std::vector<std::uint8_t> down = frame_of(image, order, false);
    const std::vector<std::uint8_t> up = frame_of(image, order, true);
    BOOST_TEST((model.predict(Pixels{down.data(), 23, 19, format, stride}).outputs == expected), order);
    BOOST_TEST((model.predict(Pixels{&up[18 * stride], 23, 19, format, -stride}).outputs == expected), order);
  }
  const Image packed = noise(23, 19);
  BOOST_TEST((model.predict(Pixels{packed.pixels.data(), 23, 19}).outputs == model.predict(packed).outputs));
}

BOOST_AUTO_TEST_CASE(bad_input_is_named_and_leaves_the_model_usable) {
  Model model(classifier());
  const Image image = noise(8, 8);
  const std::vector<HostTensor> expected = model.predict(image).outputs;
  const auto refuses = [&](const Input& input, Fault fault, const char* words) {
    BOOST_CHECK_EXCEPTION(std::ignore = model.predict(input), Error, blames(fault, words));
  };
  refuses("absent.png", Fault::data, "absent.png");
  refuses(Pixels{nullptr, 8, 8}, Fault::usage, "null");
  refuses(Pixels{image.pixels.data(), 0, 8}, Fault::data, "0x8");
  refuses(Pixels{image.pixels.data(), 8, 8, PixelFormat::rgb, 8}, Fault::usage, "the stride is 8 bytes");
  refuses(Image{9, 8, 3, image.pixels}, Fault::usage, "192 bytes");
  refuses(HostTensor::zeros({3, 16, 16}), Fault::data, "takes [batch, 3, 16, 16]");
  refuses(HostTensor{.shape = {1, 3, 16, 16}}, Fault::usage, "but the tensor has 0");
  refuses(HostTensor::filled({1, 3, 16, 16}, std::numeric_limits<double>::infinity()), Fault::data,
          "not finite");
  BOOST_TEST((model.predict(image).outputs == expected));
}

BOOST_AUTO_TEST_CASE(a_model_that_cannot_run_fails_as_it_loads) {
  const fs::path file = classifier();
  const auto refuses = [](const fs::path& model, const ModelOptions& options, Fault fault,
                          const char* words) {
    BOOST_CHECK_EXCEPTION(Model(model, options), Error, blames(fault, words));
  };
  refuses(path() / "absent.onnx", {}, Fault::data, "absent.onnx");
  refuses(path() / "bare.yaml", {}, Fault::usage, "no weights");
  refuses(path() / "bare.yaml", {.weights = file}, Fault::data, "best.safetensors");
  refuses(file, {.backends = {"abacus"}}, Fault::backend, "abacus");
  refuses(file, {.top = 0}, Fault::usage, "top");
}

BOOST_AUTO_TEST_CASE(what_is_skipped_is_reported_once) {
  std::vector<std::string> warnings;
  const Model model(classifier(), {.backends = {"abacus", "cpu"},
                                   .plugins = {write("lamina_text.so", "text")},
                                   .on_warning = [&](const std::string& text) { warnings.push_back(text); }});
  BOOST_TEST_REQUIRE(warnings.size() == 2U);
  BOOST_TEST(warnings[0].find("lamina_text.so") != std::string::npos);
  BOOST_TEST(warnings[1].find("abacus") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_program_may_register_its_own_layer) {
  const fs::path file =
      trained("line", "task: regress\nmodel: {input: [2], layers: [{type: dense, units: 1}, tanh]}");
  const auto add_twice = [](Registry& registry) {
    registry.layers.add("twice", activation([](const Expr& x) { return 2 * tanh(x); }));
  };
  Model doubled(path() / "line.yaml",
                {.weights = file, .overrides = {"model.layers.1=twice"}, .register_with = add_twice});
  const HostTensor x = random_tensor({1, 2}, 0);
  BOOST_TEST(doubled.predict(x).values().at(0) == 2 * Model(file).predict(x).values().at(0));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
