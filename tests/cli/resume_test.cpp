#include <random>

#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "formats/safetensors.hpp"
#include "support/support.hpp"
#include "train/stopwatch.hpp"

namespace lamina::test {
namespace {

struct Resuming : Workspace {
  /// Starts a long run in the background, and goes on with the script once it has taken some steps.
  Outcome beside_a_run(const std::string& script) {
    return shell("'" LAMINA_PROGRAM
                 "' train net.yaml --out run --threads 1 train.epochs=100000 &\n"
                 "until [ -e run/last.safetensors ] || ! kill -0 $!; do sleep 0.01; done\n" +
                 script);
  }

  [[nodiscard]] std::string results(const std::string& folder) const {
    return read(folder + "/last.safetensors") + read(folder + "/best.safetensors") +
           read(folder + "/metrics.csv");
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(resuming, Resuming)

BOOST_AUTO_TEST_CASE(a_run_that_is_killed_ends_with_the_same_bits) {
  // Most of this run's time goes to writing, which is where a kill does harm.
  const std::string train =
      "train net.yaml --threads 1 train.epochs=4 train.checkpoint_minutes=0 train.log_every=1 --out ";
  const Stopwatch watch;
  succeed(train + "whole");
  std::uniform_real_distribution<double> moment(1e-3, watch.seconds());
  std::mt19937 random(1);
  for (int trial = 0; trial < 20; ++trial) {
    const std::string folder = std::to_string(trial);
    std::ignore =
        shell(fmt::format("timeout -s KILL {:f} '{}' {}{}", moment(random), LAMINA_PROGRAM, train, folder));
    succeed(train + folder + " --resume");
    BOOST_TEST((results(folder) == results("whole")), "trial " << trial);
  }
}

BOOST_AUTO_TEST_CASE(a_signal_saves_a_checkpoint) {
  for (const std::string signal : {"TERM", "INT"}) {
    std::filesystem::remove_all(path() / "run");
    const Outcome outcome = beside_a_run(fmt::format("kill -{0} $!; kill -{0} $!; wait $!", signal));
    expect_failure(outcome, 1, {"stopped at step", "lamina train run --resume"});
    const int step = std::stoi(outcome.err.substr(outcome.err.find("stopped at step") + 15));
    const Outcome resumed = lamina(fmt::format("train run --resume train.steps={}", step + 1));
    expect_failure(resumed, 0, {fmt::format("resuming run at step {} of", step), "1 thread"});
  }
}

BOOST_AUTO_TEST_CASE(two_processes_cannot_have_one_folder) {
  expect_failure(beside_a_run("'" LAMINA_PROGRAM
                              "' train run/config.yaml --resume; status=$?; kill $!; wait; exit $status"),
                 2, {"run is in use"});
}

BOOST_AUTO_TEST_CASE(a_full_disk_leaves_the_checkpoint_whole) {
  const std::string train = "train net.yaml --out run model.layers.0.channels=256 ";
  succeed(train + "train.epochs=1");
  const std::string before = read("run/last.safetensors");
  // There is room for any file but a checkpoint. The unit is 512 bytes.
  const Outcome outcome = shell(fmt::format("trap '' XFSZ; ulimit -f {}; '{}' {} --resume train.epochs=2",
                                            before.size() / 512 - 1, LAMINA_PROGRAM, train));
  expect_failure(outcome, 1, {"last.safetensors: cannot write it"});
  BOOST_TEST((read("run/last.safetensors") == before));
  succeed(train + "--resume train.epochs=2");
}

BOOST_AUTO_TEST_CASE(a_run_may_grow_but_not_become_another) {
  expect_failure(lamina("train net.yaml --resume"), 2, {"no runs/net-N to resume"});
  succeed("train net.yaml train.epochs=2 train.batch=20");
  const std::string finished = results("runs/net-1");
  expect_failure(lamina("train net.yaml --resume"), 2,
                 {"train.batch was 20, and is now 16", "runs/net-1/config.yaml"});
  expect_failure(lamina("train net.yaml --resume train.batch=20 train.epochs=1"), 2,
                 {"taken 10 steps already"});
  expect_failure(lamina("train runs/net-1/last.safetensors --resume"), 0, {"finished already"});
  BOOST_TEST((results("runs/net-1") == finished));

  expect_failure(lamina("train net.yaml --resume train.batch=20 train.optimizer.lr=0.01"), 0,
                 {"train.epochs was 2, and is now 3", "train.optimizer.lr was 0.02", "at step 10 of 15"});
  expect_failure(lamina("train net.yaml --resume train.batch=20"), 2, {"train.optimizer.lr was 0.01"});
  const std::string config = read("runs/net-1/config.yaml");
  write("runs/net-1/config.yaml", std::string(config).replace(config.find("batch: 20"), 9, "batch: 10"));
  expect_failure(lamina("train runs/net-1 --resume"), 2, {"train.batch was 20, and is now 10"});
  write("runs/net-1/config.yaml", config);
  write("data/test-images-idx3-ubyte", idx_bytes(pictures(24)));
  write("data/test-labels-idx1-ubyte", idx_bytes(labels(24)));
  expect_failure(lamina("train runs/net-1/config.yaml --resume"), 3, {"the samples are not those"});
}

BOOST_AUTO_TEST_CASE(resuming_overwrites_nothing_that_it_cannot_go_on_from) {
  write("mine/config.yaml", "mine");
  expect_failure(lamina("train net.yaml --out mine --resume"), 2, {"no checkpoint"});
  succeed("train net.yaml --out run");
  write("run/last.safetensors", read("run/best.safetensors"));
  expect_failure(lamina("train net.yaml --out run --resume"), 3, {"not the state of its run"});
  std::filesystem::remove(path() / "run/last.safetensors");
  expect_failure(lamina("train net.yaml --out run --resume"), 2, {"best.safetensors", "no checkpoint"});
}

// The file is never written again: every later version must go on from it. It is this run's first epoch.
BOOST_AUTO_TEST_CASE(a_checkpoint_of_format_1_resumes) {
  const std::string train =
      "train net.yaml --threads 1 model.layers.2=tanh model.layers.3.type=avg_pool model.layers.3.kernel=2 "
      "train.schedule=constant train.ema=0.9 train.epochs=2 --out ";
  succeed(train + "whole");
  std::filesystem::create_directory(path() / "old");
  std::filesystem::copy(LAMINA_SOURCE_DIR "/tests/cli/fixtures/checkpoint-1.safetensors",
                        path() / "old/last.safetensors");
  expect_failure(lamina(train + "old --resume"), 0, {"at step 7 of 14"});
  const NamedTensors resumed = read_safetensors(path() / "old/last.safetensors").tensors;
  for (const auto& [name, tensor] : read_safetensors(path() / "whole/last.safetensors").tensors) {
    BOOST_TEST(relative_error(resumed.at(name), tensor) < 1e-4, name);
  }
}

BOOST_AUTO_TEST_CASE(a_checkpoint_is_a_model_and_a_start_for_another_run) {
  succeed("train net.yaml --out run train.epochs=1 train.ema=0.5");
  BOOST_TEST(succeed("eval run/last.safetensors --json") == succeed("eval run/best.safetensors --json"));
  expect_failure(lamina("train net.yaml --out next --weights run/last.safetensors"), 0,
                 {"loaded 7 tensors from"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
