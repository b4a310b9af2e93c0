#include "thread_team.hpp"

#include <chrono>
#include <system_error>

#include <hwy/cache_control.h>
#include <sched.h>
#include <unistd.h>

#include <lamina/cores.hpp>

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace lamina::cpu {
namespace {

using namespace std::chrono_literals;

/// An idle member spins across the gap between two kernels. Then it lets any other thread have its core, and
/// once the gap is longer than that between two steps, it sleeps.
constexpr auto idle_spin = 10us;
constexpr auto idle_yield = 1ms;
/// The caller waits only for work that has begun, and never yields, which could cost it a whole time slice.
/// After this long it sleeps, and so frees a core for a member that was interrupted.
constexpr auto caller_spin = 300us;

/// A seat's state is a round's number times `phases`, plus one of these.
enum Phase : std::uint8_t { vacant, offered, working, awaited, dismissed, phases = 8 };

/// Treats subnormal numbers as zero while it lives. On x86 each can cost a hundred cycles, and the
/// momentum of a dead unit decays into them.
class FlushSubnormals {
#ifdef __SSE2__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

void relax() {
#ifdef __SSE2__
  _mm_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Whether `state` stops being `old` within about this long. A short wait never reads the clock.
bool changes_within(const std::atomic<std::uint32_t>& state, std::uint32_t old,
                    std::chrono::microseconds patience, void (*pause)()) {
  using Clock = std::chrono::steady_clock;
  constexpr int looks_between_clocks = 32;
  Clock::time_point deadline = Clock::time_point::max();
  while (true) {
    for (int look = 0; look < looks_between_clocks; ++look) {
      if (state.load(std::memory_order_acquire) != old) return true;
      pause();
    }
    const Clock::time_point now = Clock::now();
    if (now > deadline) return false;
    deadline = std::min(deadline, now + patience);
  }
}

}  // namespace

/// All that passes between the caller and one member, on one cache line. Some processors fetch lines in
/// pairs.
struct alignas(2 * line_bytes) ThreadTeam::Seat {
  std::atomic<std::uint32_t> state = vacant;
  std::atomic<int> asleep = 0;  ///< The member sleeps on this itself, so it is set for as long as that lasts.
  bool helps = false;           ///< Whether members go on to the others' numbers after their own.
  Task task;
  std::atomic<Index> next = 0;
  Index end = 0;

  /// Whoever makes this change first does the seat's work.
  bool claim(std::uint32_t round, Phase phase) {
    std::uint32_t expected = round + offered;
    return state.load(std::memory_order_relaxed) == expected &&
           state.compare_exchange_strong(expected, round + phase);
  }

  void await_change(std::uint32_t old) {
    if (changes_within(state, old, idle_spin, relax)) return;
    if (changes_within(state, old, idle_yield, std::this_thread::yield)) return;
    asleep = 1;
    if (state == old) asleep.wait(1);
  }

  void wake() {
    if (asleep.exchange(0) != 0) asleep.notify_one();
  }

  void await_end(std::uint32_t round) {
    std::uint32_t expected = round + working;
    if (changes_within(state, expected, caller_spin, relax)) return;
    if (state.compare_exchange_strong(expected, round + awaited)) state.wait(round + awaited);
  }
};

ThreadTeam::ThreadTeam(int members) : members_(members), seats_(std::make_unique<Seat[]>(members)) {}

ThreadTeam::~ThreadTeam() {
  for (Index member = 1; member <= std::ssize(threads_); ++member) {
    seats_[member].state = dismissed;
    seats_[member].wake();
  }
  for (std::thread& thread : threads_) {
    // A forked child has the handles but not the threads, so it can only forget them.
    process_ == getpid() ? thread.join() : static_cast<void>(std::construct_at(&thread));
  }
}

void ThreadTeam::run(Index count, Task task) noexcept {
  [[maybe_unused]] const FlushSubnormals flush;
  const Index members = std::min(count, members_);
  if (members <= 1 || busy_.exchange(true, std::memory_order_acquire)) {
    for (Index number = 0; number < count; ++number) task.call(task.closure, number);
    hwy::FlushStream();
    return;
  }
  if (process_ == 0) start_threads();
  round_ += phases;
  for (Index member = 0; member < members; ++member) {
    Seat& seat = seats_[member];
    seat.task = task;
    seat.helps = count > members;
    seat.next.store(seat.helps ? count * member / members : member, std::memory_order_relaxed);
    seat.end = count * (member + 1) / members;
  }
  const std::span others(&seats_[1], members - 1);
  for (Seat& seat : others) seat.state.store(round_ + offered, std::memory_order_release);
  // A member that is just falling asleep may be missed. It then loses this round, and is woken for the next.
  for (Seat& seat : others) {
    if (seat.asleep.load(std::memory_order_relaxed) != 0) seat.wake();
  }
  work(0);
  for (Index member = 1; member < members; ++member) {
    if (seats_[member].claim(round_, vacant)) work(member);
  }
  hwy::FlushStream();
  for (Seat& seat : others) seat.await_end(round_);
  busy_.store(false, std::memory_order_release);
}

void ThreadTeam::start_threads() {
  process_ = getpid();
  try {
    for (Index member = 1; member < members_; ++member) threads_.emplace_back([=, this] { serve(member); });
  } catch (const std::system_error&) {
    // The caller does the work of those that the system refuses.
    return;
  }
}

void ThreadTeam::serve(Index member) {
  [[maybe_unused]] const FlushSubnormals flush;
  Seat& seat = seats_[member];
  for (std::uint32_t state = seat.state; state != dismissed; state = seat.state) {
    const std::uint32_t round = state - state % phases;
    if (state % phases != offered) {
      seat.await_change(state);
    } else if (seat.claim(round, working)) {
      work(member);
      hwy::FlushStream();
      if (seat.state.exchange(round + vacant) == round + awaited) seat.state.notify_one();
    }
  }
}

void ThreadTeam::work(Index member) {
  const Task task = seats_[member].task;
  if (!seats_[member].helps) {
    task.call(task.closure, member);
    return;
  }
  for (Index turn = 0; turn < members_; ++turn) {
    Seat& seat = seats_[(member + turn) % members_];
    while (seat.next.load(std::memory_order_relaxed) < seat.end) {
      const Index number = seat.next.fetch_add(1, std::memory_order_relaxed);
      if (number < seat.end) task.call(task.closure, number);
    }
  }
}

int available_cores() {
  cpu_set_t allowed;
  const bool known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  return usable_cores(known ? CPU_COUNT(&allowed)
                            : static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U)));
}

}  // namespace lamina::cpu
