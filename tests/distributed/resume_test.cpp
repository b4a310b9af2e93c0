#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "distributed/cluster.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

struct Resuming : Cluster {
  /// Starts a job, and signals its last rank once metrics.csv has so many lines. The file `signalled` gets
  /// the time of that.
  Outcome disturbed(int ranks, const std::string& arguments, const std::string& signal, int lines) {
    std::filesystem::remove_all(path() / "run");
    write("rank.sh", "echo $$ > pid$PMI_RANK; exec '" LAMINA_PROGRAM "' \"$@\"\n");
    return shell(fmt::format("MPIEXEC_TIMEOUT=300 '" LAMINA_MPIEXEC
                             "' -n {} sh rank.sh train {} --out run </dev/null &\n"
                             "until [ \"$(cat run/metrics.csv 2>/dev/null | wc -l)\" -ge {} ] || ! kill -0 "
                             "$!; do sleep 0.005; done\n"
                             "kill -{} $(cat pid{}); touch signalled; wait $!",
                             ranks, arguments, lines, signal, ranks - 1));
  }

  [[nodiscard]] double seconds_since_signal() const {
    return std::chrono::duration<double>(std::filesystem::file_time_type::clock::now() -
                                         last_write_time(path() / "signalled"))
        .count();
  }

  [[nodiscard]] std::string results(const std::string& folder) const {
    return read(folder + "/last.safetensors") + read(folder + "/best.safetensors") +
           read(folder + "/metrics.csv");
  }
};

int stopping_step(const Outcome& outcome) {
  const std::string phrase = "stopped at step ";
  expect_failure(outcome, 1, {phrase, "lamina train run --resume"});
  return std::stoi(outcome.err.substr(outcome.err.find(phrase) + phrase.size()));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(resuming, Resuming)

BOOST_AUTO_TEST_CASE(a_job_that_loses_a_rank_ends_and_resumes_to_the_same_bits) {
  for (const std::string strategy :
       {"allreduce distributed.statistics=per_rank", "sharded train.ema=0.9",
        "lazy 'train.optimizer={type: adam}'", "local_sgd distributed.groups=2 train.ema=0.9"}) {
    BOOST_TEST_CONTEXT(strategy) {
      const std::string run =
          "small.yaml data.train.samples=401 train.epochs=3 train.log_every=1 distributed.strategy=" +
          strategy;
      trained(3, run);
      // The undisturbed run saved only at the ends of epochs, and saving more often must change nothing.
      BOOST_TEST(disturbed(3, run + " train.checkpoint_minutes=0", "KILL", 14).status != 0);
      BOOST_TEST(seconds_since_signal() < 10);
      expect_failure(launch(3, "train run --resume train.checkpoint_minutes=10"), 0,
                     {"resuming run at step"});
      BOOST_TEST((results("run") == results(last_folder())));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_signal_to_one_rank_stops_all_at_one_step) {
  const Outcome outcome = disturbed(3, "small.yaml train.epochs=100000", "TERM", 2);
  BOOST_TEST(outcome.err.find("stopped at") == outcome.err.rfind("stopped at"));
  const int step = stopping_step(outcome);
  expect_failure(launch(3, fmt::format("train run --resume train.steps={}", step + 1)), 0,
                 {fmt::format("resuming run at step {} of", step)});
}

BOOST_AUTO_TEST_CASE(a_rank_that_stalls_ends_the_job) {
  const Outcome outcome =
      disturbed(3, "small.yaml train.epochs=100000 distributed.timeout=3 distributed.wire=bf16", "STOP", 2);
  BOOST_TEST(outcome.status != 0);
  BOOST_TEST(outcome.err.find("rank 0: another rank has not answered for 3 s") != std::string::npos,
             outcome.err);
  BOOST_TEST(outcome.err.find("not answered") == outcome.err.rfind("not answered"), outcome.err);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_resumes_on_another_number_of_ranks) {
  const std::string adam = "small.yaml train.ema=0.8 'train.optimizer={type: adam, lr: 0.01, eps: 1e-3}' ";
  const NamedTensors alone = trained(1, adam + "train.epochs=4");
  trained(3, adam + "train.epochs=1 distributed.strategy=sharded");
  const std::string resume = fmt::format("train {} --resume ", last_folder());
  expect_failure(launch(2, resume + "train.epochs=2"), 0, {"the number of ranks was 3, and is now 2"});
  result_of(1, resume + "train.epochs=3");
  result_of(4, resume + "train.epochs=4 distributed.strategy=allreduce");
  NamedTensors expected = alone;
  std::erase_if(expected, [](const auto& entry) { return entry.first.ends_with("loss_trace"); });
  BOOST_TEST(distance(expected, checkpoint(last_folder())) < 1e-4);
}

BOOST_AUTO_TEST_CASE(lazy_sums_and_their_interval_carry_over_to_other_ranks) {
  const std::string lazy = "small.yaml distributed.strategy=lazy ";
  const NamedTensors alone = trained(1, lazy + "train.steps=10");
  const NamedTensors halfway = trained(3, lazy + "train.steps=2");
  const auto sum = std::ranges::find_if(
      halfway, [](const auto& entry) { return entry.first.ends_with("first.weight:lazy_sum"); });
  BOOST_REQUIRE(sum != halfway.end());
  BOOST_TEST(sum->second.at(0) != 0);
  result_of(2, fmt::format("train {} --resume train.steps=10", last_folder()));
  BOOST_TEST(distance(alone, checkpoint(last_folder())) < 1e-4);
}

BOOST_AUTO_TEST_CASE(groups_that_are_saved_apart_resume_from_their_mean) {
  const std::string run =
      "small.yaml data.train.samples=1000000 train.log_every=1 distributed.strategy=local_sgd "
      "distributed.period=100000";
  const int step = stopping_step(disturbed(2, run, "TERM", 4));
  const NamedTensors saved = checkpoint("run");
  const auto copy = [&](const std::string& name) {
    return std::ranges::find_if(saved, [&](const auto& entry) { return entry.first.ends_with(name); })
        ->second.at(0);
  };
  BOOST_TEST(copy("head.bias:rank_0") != copy("head.bias:rank_1"));
  BOOST_TEST(std::abs(saved.at("head.bias").at(0) -
                      (copy("head.bias:rank_0") + copy("head.bias:rank_1")) / 2) < 1e-7);
  // At a rate of 0 the ranks end where they started.
  result_of(3, fmt::format("train run --resume train.steps={} train.optimizer.lr=0", step + 1));
  BOOST_TEST(distance({{"head.weight", saved.at("head.weight")}}, checkpoint("run")) < 1e-6);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
