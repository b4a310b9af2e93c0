#include "cli/workspace.hpp"
#include "data/fixture.hpp"
#include "formats/npy.hpp"
#include "formats/safetensors.hpp"

namespace lamina::test {
namespace {

double field(const std::string& json, const std::string& name) {
  const std::string key = fmt::format("\"{}\":", name);
  BOOST_REQUIRE_MESSAGE(json.find(key) != std::string::npos, json);
  return std::stod(json.substr(json.find(key) + key.size()));
}

struct Predicting : Workspace {
  Predicting() { write_safetensors(path() / "none.safetensors", {}); }

  /// Writes a model without parameters, and returns the arguments that name it.
  std::string bare(const std::string& input, const std::string& layers, const std::string& more = "") {
    write("bare.yaml", fmt::format("model: {{input: {}, layers: [{}], weights: none.safetensors}}\n{}", input,
                                   layers, more));
    return "bare.yaml ";
  }

  /// Trains a restorer for a step, so that its weights are as good as random.
  void make_restorer(const std::string& layers) {
    write("restore.yaml",
          fmt::format("task: restore\nmodel: {{input: [3, 8, 8], layers: [{}]}}\n"
                      "data: {{train: {{type: synthetic, samples: 4}}, normalize: {{mean: 0.5, std: 0.5}}}}",
                      layers));
    std::filesystem::remove_all(path() / "run");
    succeed("train restore.yaml --out run");
  }
};

const std::string identity = "{type: pad, padding: 0}";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(predicting, Predicting)

BOOST_AUTO_TEST_CASE(tiles_give_what_the_whole_picture_does) {
  write("a.png", png_bytes(noise(101, 67, 3)));
  const std::string conv = "{type: conv, channels: 12, kernel: 3, padding: same, ";
  for (const std::string& layers :
       {fmt::format("{0}dilation: 3}}, {0}dilation: 1}}, pixel_shuffle", conv),
        fmt::format("{0}stride: 2}}, {0}stride: 2}}, {{type: upsample, mode: linear}}, "
                    "{{type: conv_transpose, channels: 3, kernel: 4, stride: 2, padding: 1}}, upsample",
                    conv)}) {
    make_restorer(layers);
    succeed("predict run/last.safetensors a.png --out whole");
    succeed("predict run/last.safetensors a.png --out tiled --tile 1");
    const Image whole = read_image(path() / "whole/a.png");
    const Image tiled = read_image(path() / "tiled/a.png");
    BOOST_TEST((whole.size() == Size{202, 134}));
    // Another size may take another algorithm, whose rounding tips a rare pixel.
    Index differences = 0;
    for (std::size_t i = 0; i < whole.pixels.size(); ++i)
      differences += std::abs(whole.pixels[i] - tiled.pixels.at(i));
    BOOST_TEST(differences < 20);
  }
}

BOOST_AUTO_TEST_CASE(a_model_of_one_fixed_size_restores_any_other) {
  const std::string model = bare("[3, 8, 8]", "{type: reshape, shape: [3, 8, 8]}, upsample", "task: restore");
  for (const Image& image : {noise(3, 2, 3), noise(21, 8, 3)}) {
    write("a.png", png_bytes(image));
    succeed(fmt::format("predict {} a.png --out out", model));
    BOOST_TEST((read_image(path() / "out/a.png") ==
                resized(image, 2 * Index{image.width}, 2 * Index{image.height}, Filter::nearest)));
  }
}

BOOST_AUTO_TEST_CASE(a_model_of_enlarged_luma_gets_its_colour_back) {
  const std::string model = bare("[1, 8, 8]", identity, "task: {type: restore, enlarge: 3}");
  const Image image = resized({2, 1, 3, {180, 90, 60, 70, 120, 200}}, 20, 10);
  write("pictures/a.png", png_bytes(image));
  succeed(fmt::format("predict {} pictures --out out", model));
  BOOST_TEST(std::ranges::equal(read_image(path() / "out/a.png").pixels,
                                resized(image, 60, 30, Filter::bicubic).pixels,
                                [](int a, int b) { return std::abs(a - b) <= 2; }));
  const std::string scores = succeed(fmt::format("eval {} --data pictures --json", model));
  BOOST_TEST(field(scores, "psnr") == field(scores, "bicubic_psnr"));
}

BOOST_AUTO_TEST_CASE(psnr_is_of_studio_luma_inside_a_border_and_a_mean_over_pictures) {
  // This model paints everything black. The first picture has a white border, which must not count.
  const std::string model = bare("[3, 8, 8]", "upsample, {type: clip, min: 0, max: 0}", "task: restore");
  write("pictures/a.png", png_bytes(cropped(resized({1, 1, 3, {255, 0, 0}}, 6, 6), -2, -2, {10, 10}, 255)));
  write("pictures/b.png", png_bytes(resized({1, 1, 3, {0, 0, 255}}, 30, 20)));
  const double wanted = 10 * (std::log10(255 / 65.481) + std::log10(255 / 24.966));
  BOOST_CHECK_CLOSE(field(succeed(fmt::format("eval {} --data pictures --json", model)), "psnr"), wanted,
                    1e-6);
}

BOOST_AUTO_TEST_CASE(outputs_keep_their_order_and_overwrite_neither_inputs_nor_each_other) {
  const std::string model = bare("[3, 8, 8]", identity, "task: restore\ndata: {workers: 3}");
  const std::vector<std::string> names = {"a.jpg", "a.png", "b.png", "more/a.png"};
  for (Index i = 0; i < 4; ++i)
    write(std::filesystem::path("in") / names[i], png_bytes(noise(90 - 20 * i, 9, 3)));
  const std::string text = succeed(fmt::format("predict {} in --out in", model));
  const std::vector<std::string> written = {"a-2.png", "a-3.png", "b-2.png", "a-4.png"};
  std::string wanted;
  for (Index i = 0; i < 4; ++i) {
    wanted += fmt::format("in/{}: restored at {}x9\n  written to in/{}\n", names[i], 90 - 20 * i, written[i]);
    BOOST_TEST((read_image(path() / "in" / written[i]) == read_image(path() / "in" / names[i])));
  }
  BOOST_TEST(text == wanted);
}

BOOST_AUTO_TEST_CASE(outputs_that_no_task_reads_are_described_and_written_raw) {
  write("a.png", png_bytes({1, 1, 3, {255, 0, 51}}));
  const std::string model = bare("[2, 2, 3]", identity);
  const Outcome outcome = lamina(fmt::format("predict {} a.png --out out --channel-order bgr", model));
  expect_failure(outcome, 0, {"2x2", "bgr, channels last", "--head"});
  BOOST_TEST(outcome.out.starts_with("a.png: output_0 has shape [1, 2, 2, 3]"));
  const HostTensor raw = read_npy(path() / "out/output_0.npy");
  BOOST_CHECK_SMALL(raw.at(9) - 0.2, 1e-6);
  BOOST_CHECK_SMALL(raw.at(11) - 1, 1e-6);
  expect_failure(lamina(fmt::format("predict {} a.png task=classify", model)), 2, {"classifying needs"});
}

BOOST_AUTO_TEST_CASE(several_inputs_take_a_file_each_and_outputs_must_be_finite) {
  const std::string model = bare("{a: [2], b: [2]}", "{type: add, from: [a, b], scale: 10}", "task: regress");
  write_npy(path() / "a.npy", HostTensor::from({1, 2}, std::array{1.F, 2.F}));
  write_npy(path() / "b.npy", HostTensor::from({1, 2}, std::array{3.F, 4.F}));
  write_npy(path() / "huge.npy", HostTensor::filled({1, 2}, 1e38));
  BOOST_TEST(succeed(fmt::format("predict {} a.npy b.npy b.npy a.npy", model)) ==
             "a.npy: 13 24\nb.npy: 31 42\n");
  expect_failure(lamina(fmt::format("predict {} a.npy", model)), 2, {"2 inputs"});
  expect_failure(lamina(fmt::format("predict {} huge.npy b.npy --json", model)), 3,
                 {"huge.npy", "not finite"});
}

BOOST_AUTO_TEST_CASE(training_scoring_and_predicting_see_a_photo_alike) {
  for (std::uint32_t i = 0; i < 6; ++i)
    write(fmt::format("train/{}/{}.jpg", "abc"[i % 3], i), jpeg_bytes(noise(200, 120, 3, i)));
  write("val/c/0.jpg", jpeg_bytes(noise(96, 160, 3), 6));
  write("photos.yaml", R"(
model: {input: [3, 8, 8], classes: auto, layers: [flatten, {type: dense, units: 1}]}
data:
  train: {type: image_folder, path: train}
  val: {type: image_folder, path: val}
  resize: {fit: crop, filter: bicubic}
  channel_order: bgr
  normalize: {mean: 0.5, std: 0.05}
  augment: {resized_crop: true})");
  const double loss = field(succeed("train photos.yaml --out run --json"), "loss");
  BOOST_TEST(field(succeed("eval run/last.safetensors --data val --json"), "loss") == loss);
  const std::string line = succeed("predict run/last.safetensors val --json");
  BOOST_CHECK_SMALL(-std::log(field(line.substr(line.find("\"name\":\"c\"")), "score")) - loss, 1e-5);
}

BOOST_AUTO_TEST_CASE(synthetic_classes_can_be_learned) {
  write("shapes.yaml", R"(
model:
  input: [3, 16, 16]
  layers: [{type: conv, channels: 16, kernel: 3}, batch_norm, relu, {type: conv, channels: 32, kernel: 3, stride: 2},
           batch_norm, relu, {type: conv, channels: 32, kernel: 3}, batch_norm, relu, global_avg_pool, flatten,
           {type: dense, units: 3}]
data: {train: {type: synthetic, samples: 1024}, val: {type: synthetic, samples: 200}}
train: {epochs: 5, optimizer: {type: adam, lr: 0.01}, schedule: cosine})");
  BOOST_TEST(field(succeed("train shapes.yaml --json"), "top1") > 0.9);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
