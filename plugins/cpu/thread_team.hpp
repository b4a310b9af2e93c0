#pragma once

#include <atomic>
#include <memory>
#include <thread>

#include <sys/types.h>

#include "simd/instruction_set.hpp"

namespace lamina::cpu {

/// Threads that share numbered tasks with their caller. Each member is offered the same part of the numbers
/// every time, and so finds its part of a tensor in its cache. The caller takes back any offer that has not
/// been taken up, so a thread that has lost its core holds nothing up.
class ThreadTeam {
 public:
  struct Task {
    const void* closure = nullptr;
    void (*call)(const void* closure, Index number) = nullptr;
  };

  /// The caller counts as a member. The others start when they are first needed.
  explicit ThreadTeam(int members);
  ThreadTeam(const ThreadTeam&) = delete;
  ThreadTeam& operator=(const ThreadTeam&) = delete;
  ~ThreadTeam();

  /// Calls the task once with each number below `count`, with subnormal numbers counting as zero. A task must
  /// not throw. If the team is already at work, the caller does it all.
  void run(Index count, Task task) noexcept;

 private:
  struct Seat;

  void start_threads();
  void serve(Index member);
  void work(Index member);

  Index members_;
  std::unique_ptr<Seat[]> seats_;
  alignas(line_bytes) std::atomic<bool> busy_ = false;
  std::uint32_t round_ = 0;
  std::vector<std::thread> threads_;
  pid_t process_ = 0;  ///< In which the threads were started, if they have been.
};

/// The cores that the process may run on and can keep busy.
[[nodiscard]] int available_cores();

}  // namespace lamina::cpu
