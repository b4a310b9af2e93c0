// The CPU backend's threads, as a plugin's kernel sees them.

#include <atomic>
#include <thread>

#include <boost/test/unit_test.hpp>
#include <sys/wait.h>
#include <unistd.h>

#include <lamina/threads.hpp>

#include "support/engines.hpp"

namespace lamina::test {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<Device> cpu_with(int threads) {
  return plugin_registry().backends.find("cpu")->open({.threads = threads});
}

/// Whether each number is called once in each round, and sees what the round before it wrote.
bool counts_right(const Device& device, Index rounds) {
  std::vector<Index> calls(50);
  std::vector<Index> expected(calls.size());
  for (Index round = 0; round < rounds; ++round) {
    const Index count = round * 7 % std::ssize(calls);
    parallel_for(device, count, [&](Index number) { ++calls[number]; });
    for (Index number = 0; number < count; ++number) ++expected[number];
    if (calls != expected) return false;
  }
  return true;
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_task_runs_once_with_any_number_of_threads) {
  for (const int threads : {1, 2, 3, 16}) BOOST_TEST(counts_right(*cpu_with(threads), 3000));
}

BOOST_AUTO_TEST_CASE(a_sleeping_thread_wakes_for_its_share_and_then_wakes_the_caller) {
  const auto device = cpu_with(2);
  for (int round = 0; round < 3; ++round) {
    std::atomic<bool> started = false;
    std::thread::id helper;
    parallel_for(*device, 2, [&](Index number) {
      if (number == 0) {
        for (int look = 0; look < 20000 && !started; ++look) std::this_thread::sleep_for(500us);
      } else {
        started = true;
        std::this_thread::sleep_for(5ms);
        helper = std::this_thread::get_id();
      }
    });
    BOOST_TEST((helper != std::thread::id() && helper != std::this_thread::get_id()));
    std::this_thread::sleep_for(20ms);
  }
}

BOOST_AUTO_TEST_CASE(tasks_may_share_out_tasks_of_their_own) {
  const auto device = cpu_with(3);
  std::array<int, 20> calls{};
  parallel_for(*device, 4, [&](Index outer) {
    parallel_for(*device, 5, [&](Index inner) { ++calls.at(outer * 5 + inner); });
  });
  BOOST_TEST(std::ranges::count(calls, 1) == 20);
}

BOOST_AUTO_TEST_CASE(a_forked_child_works_without_its_parents_threads) {
  auto device = cpu_with(3);
  BOOST_TEST(counts_right(*device, 10));
  const pid_t child = fork();
  if (child == 0) {
    const bool right = counts_right(*device, 100);
    device.reset();
    _exit(right ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
}

}  // namespace lamina::test
