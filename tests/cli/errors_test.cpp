#include "cli/workspace.hpp"
#include "formats/npy.hpp"
#include "support/support.hpp"

namespace lamina::test {

BOOST_FIXTURE_TEST_SUITE(errors, Workspace)

BOOST_AUTO_TEST_CASE(a_wrong_call_says_what_would_be_right) {
  expect_failure(lamina(""), 2, {"Usage"});
  expect_failure(lamina("trian net.yaml"), 2, {"did you mean \"train\""});
  expect_failure(lamina("predict net.yaml"), 2, {"INPUT... is missing"});
  expect_failure(lamina("train net.yaml extra"), 2, {"unexpected argument \"extra\""});
  expect_failure(lamina("bench net.yaml --bacth 2"), 2, {"did you mean \"--batch\""});
  expect_failure(lamina("bench net.yaml --batch 0"), 2, {"--batch", "at least 1"});
  expect_failure(lamina("train net.yaml --precision fp16"), 2, {"inference only"});
  expect_failure(lamina("eval net.yaml"), 2, {"--weights"});
  expect_failure(lamina("train bare.yaml"), 2, {"data.train"});
  expect_failure(lamina("check reference --filter nothing"), 2, {"no case"});
  for (const std::string shard : {"0/2", "3/2", "1", "1/2x", "a/b"}) {
    expect_failure(lamina("check reference --shard " + shard), 2, {"--shard", "I/N"});
  }
}

BOOST_AUTO_TEST_CASE(a_wrong_config_gets_file_line_and_cause) {
  write("typo.yaml", "include: net.yaml\ntrain:\n  epocs: 2\n");
  expect_failure(lamina("train typo.yaml"), 2, {"typo.yaml:3:3", "did you mean \"epochs\""});
  expect_failure(lamina("train net.yaml model.layers.6.units=4"), 2, {"net.yaml:5:", "3 names", "4 classes"});
  expect_failure(lamina("train net.yaml train.optimizer.momentum=0"), 2, {"net.yaml:12:", "nesterov"});
  expect_failure(lamina("train net.yaml 'data.normalize.std=[1, 2]'"), 2, {"data.normalize.std", "2 values"});
  expect_failure(lamina("train net.yaml 'model.outputs=[bn]'"), 2, {"net.yaml:2:", "[batch, classes]"});
  write("loss.yaml", "include: net.yaml\ntask: regress\ntrain: {loss: cross_entropy}");
  expect_failure(lamina("bench loss.yaml --train data.classes=null"), 2, {"loss.yaml:3:", "use mse"});
  write("fixed.yaml", "model:\n  input: [2]\n  layers: [relu]");
  expect_failure(lamina("bench fixed.yaml --train"), 2, {"fixed.yaml:3:", "no parameters"});
  BOOST_TEST(!exists(path() / "runs"));
}

BOOST_AUTO_TEST_CASE(a_last_batch_too_small_for_batch_norm_is_explained) {
  expect_failure(lamina("train net.yaml model.layers.5=batch_norm train.batch=33"), 2,
                 {"more than one value", "100 samples in batches of 33 leave a last batch of 1"});
}

BOOST_AUTO_TEST_CASE(a_size_that_must_be_round_is_explained) {
  expect_failure(lamina("inspect '" LAMINA_SOURCE_DIR "/configs/models/yolov3-tiny.yaml' --size 400"), 2,
                 {"multiples of 32"});
}

BOOST_AUTO_TEST_CASE(another_programs_model_is_not_read_as_yaml) {
  write("net.pth", "PK\x03\x04");
  expect_failure(lamina("inspect net.pth"), 3, {"net.pth: Lamina cannot open .pth files"});
}

BOOST_AUTO_TEST_CASE(a_place_that_cannot_be_written_is_named_before_any_training) {
  expect_failure(lamina("train net.yaml --out net.yaml"), 1, {"cannot make the folder \"net.yaml\""});
  expect_failure(lamina("train net.yaml --trace absent/t.json"), 1, {"absent/t.json: cannot write it"});
  BOOST_TEST(!exists(path() / "runs"));
}

BOOST_AUTO_TEST_CASE(writing_replaces_neither_pipes_nor_links) {
  BOOST_REQUIRE_EQUAL(shell("mkfifo pipe && touch t.json && ln -s t.json link").status, 0);
  const std::string bench = "bench bare.yaml --steps 1 --warmup 0 --trace ";
  expect_failure(lamina(bench + "pipe"), 1, {"pipe: cannot write it"});
  BOOST_TEST(is_fifo(path() / "pipe"));
  succeed(bench + "link");
  BOOST_TEST(read("t.json").find("traceEvents") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(check_fails_for_a_backend_that_is_wrong_or_declines_everything) {
  const std::string check = "check faulty --plugin '" LAMINA_FAULTY_PLUGIN "' --filter ";
  const Outcome wrong = lamina(check + "matmul/ --json");
  expect_failure(wrong, 5, {"disagrees with the reference"});
  BOOST_TEST(wrong.out.find("relative error") != std::string::npos, wrong.out);
  expect_failure(lamina(check + "conv/3x16x7x7"), 4, {"declined every case"});
}

BOOST_AUTO_TEST_CASE(bad_data_is_named_before_any_training) {
  write("cut.gz", read("data/train-images-idx3-ubyte.gz").substr(0, 900));
  expect_failure(lamina("train net.yaml data.train.images=cut.gz"), 3, {"cut.gz: the file is truncated"});
  HostTensor wrong = labels(test_samples);
  wrong.set(24, 3);
  write("wrong", idx_bytes(wrong));
  expect_failure(lamina("train net.yaml data.val.labels=wrong"), 3, {"wrong: sample 24 has label 3"});
  expect_failure(lamina("train net.yaml data.val.labels=absent"), 3, {"absent: No such file"});
  BOOST_TEST(!exists(path() / "runs"));
}

BOOST_AUTO_TEST_CASE(a_model_needs_files_that_fit_it) {
  succeed("train net.yaml --out run train.steps=1");
  expect_failure(
      lamina("eval net.yaml --weights run/last.safetensors model.layers.0.channels=5"), 3,
      {"last.safetensors", "conv.weight has shape [4, 1, 3, 3], but the model needs [5, 1, 3, 3]"});
  expect_failure(lamina("eval net.yaml --weights run/last.safetensors model.layers.6.name=tail"), 3,
                 {"tail.bias is missing", "head.bias is not in the model"});

  write("alone.safetensors", read("run/last.safetensors"));
  expect_failure(lamina("train alone.safetensors"), 2, {"alone.safetensors: there is no data"});
  expect_failure(lamina("eval alone.safetensors"), 2, {"--data"});
  expect_failure(lamina("eval alone.safetensors --data run"), 3, {"no IDX files"});
  write_npy(path() / "x.npy", HostTensor::zeros({1, 8, 8}));
  expect_failure(lamina("predict alone.safetensors x.npy"), 3, {"x.npy", "[batch, 1, 8, 8]"});
}

BOOST_AUTO_TEST_CASE(a_bad_picture_is_named_and_the_rest_are_done) {
  succeed("train net.yaml --out run train.steps=1");
  write("photos/a.JPG", "");
  write("photos/b", png_bytes(Image::blank(30, 20, 3)));
  write("photos/c.gif", "GIF89a");
  std::filesystem::create_symlink("gone", path() / "photos/d.png");
  const Outcome outcome = lamina("predict run/last.safetensors photos");
  expect_failure(outcome, 3,
                 {"3 of 4 inputs", "photos/a.JPG: not a JPEG", "c.gif: not a JPEG", "d.png: No such file"});
  BOOST_TEST(outcome.out.starts_with("photos/b: "));
}

BOOST_AUTO_TEST_CASE(a_run_is_never_overwritten) {
  succeed("train net.yaml --out run train.steps=1");
  const std::string before = read("run/config.yaml") + read("run/metrics.csv") + read("run/last.safetensors");
  expect_failure(lamina("train net.yaml --out run"), 2, {"already holds a run"});
  BOOST_TEST((read("run/config.yaml") + read("run/metrics.csv") + read("run/last.safetensors") == before));
}

BOOST_AUTO_TEST_CASE(a_loss_that_cannot_take_the_outputs_is_not_blamed_on_the_rate) {
  expect_failure(lamina("train net.yaml train.loss=binary_cross_entropy"), 2,
                 {"binary_cross_entropy_with_logits"});
  expect_failure(lamina("train net.yaml task=regress data.classes=null model.layers.6.units=1 "
                        "train.loss=binary_cross_entropy"),
                 6, {"step 1", "the outputs suit the loss"});
}

BOOST_AUTO_TEST_CASE(divergence_keeps_the_last_good_files) {
  // One step an epoch, each of which multiplies the weights by -999, until the outputs overflow.
  expect_failure(lamina("train net.yaml --out run train.batch=100 train.epochs=30 train.schedule=constant "
                        "'train.optimizer={lr: 1, weight_decay: 1000}'"),
                 6, {"diverged", "run keeps the checkpoint of step"});
  const std::string score = succeed("eval run/last.safetensors --json");
  BOOST_TEST(score.find("\"loss\":null") == std::string::npos, score);

  expect_failure(lamina("train net.yaml --out early train.steps=1 train.optimizer.lr=1e300"), 6,
                 {"bn.bias is not finite", "no weights were saved"});
  BOOST_TEST(!exists(path() / "early/last.safetensors"));
}

BOOST_AUTO_TEST_CASE(a_missing_backend_says_where_the_program_looked) {
  // A copy of the program, whose only plugin is the reference.
  std::filesystem::create_directories(path() / "bin/plugins");
  std::filesystem::copy(LAMINA_PROGRAM, path() / "bin");
  std::filesystem::copy(LAMINA_PLUGIN_DIR "/lamina_reference.so", path() / "bin/plugins");
  const std::filesystem::path libraries =
      path() / std::filesystem::path(LAMINA_LIBRARY).parent_path().filename();
  std::filesystem::create_directory(libraries);
  std::filesystem::copy(LAMINA_LIBRARY, libraries);
  const std::string searched = (path() / "bin/plugins").string();
  expect_failure(shell("bin/lamina bench bare.yaml"), 4, {searched});
  expect_failure(shell("bin/lamina bench bare.yaml --backend cpu"), 4, {"\"cpu\"", searched});
}

BOOST_AUTO_TEST_CASE(the_program_and_the_core_link_no_backends_library) {
  const Outcome linked = shell("ldd '" LAMINA_PROGRAM "' '" LAMINA_LIBRARY "'");
  BOOST_REQUIRE(linked.out.find("libstdc++") != std::string::npos);
  for (const char* library :
       {"blas.so", "libgomp", "libhwy", "libcud", "libnv", "libOpenCL", "libEGL", "libGL", "libmpi"}) {
    BOOST_TEST(linked.out.find(library) == std::string::npos, library);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
