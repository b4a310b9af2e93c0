#pragma once

#include <utility>

#include <lamina/kernel.hpp>
#include <lamina/threads.hpp>

#include "simd/simd.hpp"
#include "thread_team.hpp"

namespace lamina::cpu {

/// Positions from `begin` up to, but not including, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;

  [[nodiscard]] Index size() const { return end - begin; }

  /// One of `parts` even shares of it.
  [[nodiscard]] Range share(Index part, Index parts) const {
    return {begin + size() * part / parts, begin + size() * (part + 1) / parts};
  }
};

class CpuDevice final : public ThreadedDevice {
 public:
  explicit CpuDevice(const DeviceOptions& options);

  [[nodiscard]] std::string description() const override;
  [[nodiscard]] Precision precision() const override { return precision_; }

  void upload(std::span<const std::byte> source, const BufferView& target) override;
  void download(const BufferView& source, std::span<std::byte> target) override;

  [[nodiscard]] const Simd& simd() const { return simd_; }
  [[nodiscard]] int threads() const { return threads_; }

  /// How many threads are worth waking for about this many simple operations on single elements.
  [[nodiscard]] int workers_for(Index operations) const;

  /// Calls `task` with each number below `count`, in parallel. Which thread takes which is not fixed, so
  /// results must depend only on the number, and no task may wait for another.
  template <class Task>
  void parallel(Index count, const Task& task) const {
    team_->run(count, {&task, [](const void* erased, Index number) {
                         (*static_cast<const Task*>(erased))(number);
                       }});
  }

  void for_each(Index count, const std::function<void(Index)>& task) const override { parallel(count, task); }

 private:
  void copy_bytes(const std::byte* source, std::byte* target, Index bytes) const;

  Simd simd_;
  Precision precision_;
  int threads_;
  std::unique_ptr<ThreadTeam> team_;
};

/// Lays out a kernel's workspace in floats, each part on cache lines of its own with one to spare.
class WorkspaceLayout {
 public:
  Index reserve(Index floats) {
    return std::exchange(size_, size_ + round_up(floats, line_floats) + line_floats);
  }

  [[nodiscard]] Index floats() const { return size_; }

 private:
  Index size_ = 0;
};

[[nodiscard]] constexpr Index bytes_of(Index floats) { return floats * Index{sizeof(float)}; }

}  // namespace lamina::cpu
