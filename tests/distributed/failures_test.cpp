#include <fmt/core.h>

#include "distributed/cluster.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

struct Failures : Cluster {
  /// Two ranks with arguments of their own.
  Outcome pair(const std::string& first, const std::string& second) {
    return shell(fmt::format("MPIEXEC_TIMEOUT=300 '" LAMINA_MPIEXEC "' -n 1 {0}{1} : -n 1 {0}{2} </dev/null",
                             program(1), first, second));
  }
};

void expect_told_once(const Outcome& outcome, int status, const std::string& phrase) {
  expect_failure(outcome, status, {phrase});
  BOOST_TEST(outcome.err.find(phrase) == outcome.err.rfind(phrase), outcome.err);
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(failures, Failures)

BOOST_AUTO_TEST_CASE(an_error_that_all_ranks_meet_is_told_once) {
  expect_told_once(launch(3, "train small.yaml train.epoch=1"), 2, "did you mean \"epochs\"");
  expect_told_once(launch(3, "train small.yaml --bogus"), 2, "bogus");
  expect_told_once(launch(3, "train small.yaml train.steps=1 --plugin absent.so"), 0, "skipped");
  expect_told_once(launch(2, "bench small.yaml"), 2, "only with --train");
  expect_told_once(launch(3, "train small.yaml train.batch=2 distributed.statistics=per_rank"), 2,
                   "no samples for their own statistics");
  expect_told_once(launch(3, "train small.yaml train.optimizer.lr=1e9"), 6, "training diverged");
  expect_told_once(launch(2,
                          "train small.yaml distributed.strategy=sharded train.optimizer=normalised --plugin "
                          "'" LAMINA_PARTS_PLUGIN "'"),
                   2, "this optimizer needs them whole");
}

BOOST_AUTO_TEST_CASE(an_error_on_one_rank_ends_the_job_with_its_message) {
  expect_told_once(pair("train net.yaml", "train net.yaml data.train.images=absent"), 3, "rank 1: ");
  expect_told_once(pair("train net.yaml", "train absent.yaml"), 2, "rank 1: absent.yaml");
  trained(1, "small.yaml");
  expect_told_once(launch(2, "train small.yaml --out run1"), 2, "already holds a run");
}

BOOST_AUTO_TEST_CASE(ranks_must_agree) {
  expect_told_once(pair("train small.yaml", "train small.yaml train.batch=8"), 2,
                   "disagree on train.batch: rank 0 has 10, and rank 1 has 8");
  expect_told_once(pair("train small.yaml", "train small.yaml distributed.strategy=sharded"), 2,
                   "disagree on distributed.strategy");
  expect_told_once(pair("train small.yaml", "train small.yaml --backend reference"), 4,
                   "disagree on the backends");
  expect_told_once(pair("train net.yaml",
                        "train net.yaml data.train.images=data/test-images-idx3-ubyte "
                        "data.train.labels=data/test-labels-idx1-ubyte"),
                   3, "disagree on the samples");
  trained(1, "small.yaml train.steps=1");
  trained(1, "small.yaml train.steps=2");
  expect_told_once(pair("train small.yaml --weights run1/last.safetensors",
                        "train small.yaml --weights run2/last.safetensors"),
                   3, "disagree on the first weights");
  expect_told_once(
      pair("eval run1/last.safetensors --data small.yaml", "eval run2/last.safetensors --data small.yaml"), 3,
      "disagree on the first weights");
  BOOST_TEST(!exists(path() / "runs"));
}

BOOST_AUTO_TEST_CASE(another_launcher_is_refused) {
  for (const std::string variable : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const std::string command = fmt::format("{}=4 {}train small.yaml train.steps=1", variable, program(1));
    expect_failure(shell(command), 4, {"a launcher started 4 processes", variable, "MPICH's mpiexec"});
    BOOST_TEST(shell(command + " distributed.communicator=none").status == 0);
  }
}

BOOST_AUTO_TEST_CASE(a_plain_run_does_not_even_load_mpi) {
  const auto loads_mpi = [&](int ranks) {
    const Outcome outcome = shell(
        fmt::format("LD_DEBUG=files {}train small.yaml train.steps=1 distributed.communicator=mpi </dev/null",
                    program(ranks)));
    BOOST_TEST(outcome.status == 0);
    return outcome.err.find("libmpi") != std::string::npos;
  };
  BOOST_TEST(!loads_mpi(1));
  BOOST_TEST(loads_mpi(2));
}

BOOST_AUTO_TEST_CASE(settings_that_cannot_apply_are_refused) {
  expect_failure(lamina("train small.yaml distributed.period=4"), 2,
                 {"\"period\" is for the strategy local_sgd"});
  expect_failure(lamina("train small.yaml distributed.strategy=lasy"), 2, {"did you mean \"lazy\""});
  expect_failure(lamina("train small.yaml distributed.strategy=lazy distributed.layers=6"), 2,
                 {"only 5 layers are being trained"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
