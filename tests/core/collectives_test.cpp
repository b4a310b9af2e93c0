#include "plans.hpp"
#include "runtime/backends.hpp"

namespace lamina::test {
namespace {

/// Rank 0 of two, whose peer always sends 100s. Results arrive only when they are waited for.
class PairedCommunicator final : public Communicator {
 public:
  std::vector<std::string> calls;

  [[nodiscard]] int rank() const override { return 0; }
  [[nodiscard]] int size() const override { return 2; }
  std::unique_ptr<Communicator> split(int /*group*/) override {
    return std::make_unique<PairedCommunicator>();
  }
  [[noreturn]] void abort(int /*status*/) override { throw std::logic_error("aborted"); }

  std::unique_ptr<Request> start(Collective kind, int /*root*/, DType /*dtype*/,
                                 std::span<const std::byte> send, std::span<std::byte> receive) override {
    calls.emplace_back("start");
    return std::make_unique<Deferred>([=, this] {
      calls.emplace_back("wait");
      const std::span own(reinterpret_cast<const float*>(send.data()), send.size() / sizeof(float));
      const std::span result(reinterpret_cast<float*>(receive.data()), receive.size() / sizeof(float));
      for (std::size_t i = 0; i < result.size(); ++i) {
        if (kind == Collective::all_gather) {
          result[i] = i < own.size() ? own[i] : 100;
        } else {
          result[i] = own[i] + 100;
        }
      }
    });
  }

 private:
  struct Deferred final : Request {
    explicit Deferred(std::function<void()> action) : finish(std::move(action)) {}
    std::optional<Time> wait_until(Time /*deadline*/) override {
      finish();
      return Time::clock::now();
    }

    std::function<void()> finish;
  };
};

Graph overlapped_collectives() {
  Graph g;
  const Value x = map(g, g.input("x", {2}) * 2);
  const PendingCollective sum = start_collective(g, x, {Collective::all_reduce}, 2);
  const PendingCollective all = start_collective(g, x, {Collective::all_gather}, 2);
  const PendingCollective part = start_collective(g, x, {Collective::reduce_scatter}, 2);
  g.output("sum", map(g, wait_collective(g, sum) / 2));
  g.output("all", wait_collective(g, all));
  g.output("part", wait_collective(g, part));
  return g;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(collectives)

BOOST_AUTO_TEST_CASE(they_start_and_end_where_the_graph_says) {
  auto owned = std::make_unique<PairedCommunicator>();
  const PairedCommunicator& communicator = *owned;
  const Team team(std::move(owned), 1);
  Engine engine(open_backends(plugin_registry(), {"cpu"}), {team});
  const auto plan = engine.compile(overlapped_collectives());
  plan->run({{"x", vector_of({1, 2})}});
  BOOST_TEST(floats(plan->output("sum")) == std::vector<float>({51, 52}));
  BOOST_TEST(floats(plan->output("all")) == std::vector<float>({2, 4, 100, 100}));
  BOOST_TEST(floats(plan->output("part")) == std::vector<float>({102}));
  BOOST_TEST(communicator.calls ==
             std::vector<std::string>({"start", "start", "start", "wait", "wait", "wait"}));
  // Of 8 bytes, two ranks send all to sum them, all to gather them, and half to scatter their sum.
  BOOST_TEST(team.traffic().bytes == 20);
}

BOOST_AUTO_TEST_CASE(they_need_a_communicator) {
  Engine engine = engine_on("cpu");
  BOOST_TEST(fails_with(Fault::backend, "needs a communicator",
                        [&] { return engine.compile(overlapped_collectives()); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
