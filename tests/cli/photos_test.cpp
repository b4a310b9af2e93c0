// Training on class folders, and on from there.

#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

struct Photos : Workspace {
  Photos() {
    add("photos/dark", 20, 10);
    add("photos/light", 10, 240);
    write("photos.yaml", R"(include: bare.yaml
model: {classes: auto}
data: {train: {type: image_folder, path: photos}}
train: {epochs: 6, batch: 8, optimizer: {lr: 0.05}})");
  }

  void add(const std::string& folder, int count, std::uint8_t level) {
    for (int i = 0; i < count; ++i) write(fmt::format("{}/{}.png", folder, i), png_bytes({1, 1, 1, {level}}));
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(photos, Photos)

BOOST_AUTO_TEST_CASE(a_tenth_of_each_class_is_held_out_and_scored_again_only_while_it_is_the_same) {
  add("photos/rare", 1, 128);
  write("photos/unreadable/a.heic", "....");
  expect_failure(
      lamina("train photos.yaml --out run"), 0,
      {"28 samples for training and 3 for validation, of 4 classes", "\"unreadable\" has no picture"});
  const std::string scores = succeed("eval run/best.safetensors --per-class --json");
  for (const char* part : {R"("name":"dark","count":2)", R"("name":"light","count":1)"})
    BOOST_TEST(scores.find(part) != std::string::npos, scores);
  add("photos/light", 40, 240);
  expect_failure(lamina("eval run/best.safetensors"), 3, {"not the samples that training held out"});
}

BOOST_AUTO_TEST_CASE(of_equally_right_epochs_the_best_has_the_lowest_loss) {
  succeed("train photos.yaml --out run model.layers.1=relu model.layers.5=relu train.optimizer.lr=0.2");
  BOOST_TEST(read("run/report.html").find("best epoch<b>6<") != std::string::npos, read("run/metrics.csv"));
}

BOOST_AUTO_TEST_CASE(a_folder_around_the_classes_is_no_class) {
  add("download/photos/dark", 3, 0);
  expect_failure(lamina("train photos.yaml data.train.path=download"), 3,
                 {"only one class", "download/photos"});
  add("split/Train/dark", 3, 0);
  add("split/Testing/dark", 3, 0);
  expect_failure(lamina("train photos.yaml data.train.path=split"), 3, {"splits, not classes"});
}

BOOST_AUTO_TEST_CASE(weights_keep_the_names_that_they_learned) {
  succeed("train photos.yaml --out run");
  std::filesystem::rename(path() / "photos/dark", path() / "photos/night");
  const std::string line = succeed("predict photos.yaml photos/light/0.png --weights run/best.safetensors");
  BOOST_TEST(line.starts_with("photos/light/0.png: light"), line);
  expect_failure(lamina("train photos.yaml --weights run/best.safetensors"), 0, {"learned other names"});
}

BOOST_AUTO_TEST_CASE(an_imported_model_takes_other_classes) {
  succeed("train photos.yaml --out run 'train.loss={type: cross_entropy, class_weights: [1, 2]}'");
  add("photos/grey", 10, 128);
  expect_failure(
      lamina("train run/best.safetensors model.classes=auto 'data.train={type: image_folder, path: photos}'"),
      0, {"loaded 5 tensors", "head.weight, head.bias"});
}

BOOST_AUTO_TEST_CASE(an_accent_matches_however_it_is_written) {
  add("photos/caf\xc3\xa9", 10, 128);
  add("photos/th\xe9", 10, 64);
  add("val/cafe\xcc\x81", 2, 128);
  add("val/th\xe9", 1, 64);
  succeed("train photos.yaml --out run");
  const std::string scores = succeed("eval run/best.safetensors --data val --per-class --json");
  BOOST_TEST(scores.find(R"("class_id":0,"name":"caf\u00e9","count":2)") != std::string::npos, scores);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
