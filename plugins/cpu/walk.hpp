#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// A nest of loops that moves through `Count` tensors at once, each with strides of its own.
template <std::size_t Count>
class Walk {
 public:
  using Offsets = std::array<Index, Count>;

  struct Loop {
    Index extent = 1;
    Offsets strides{};
  };

  Walk() : loops_(1) {}
  /// The outermost loop comes first. Loops that continue each other become one.
  explicit Walk(const std::vector<Loop>& loops) {
    for (const Loop& loop : loops) {
      if (loop.extent == 1) continue;
      if (!loops_.empty() && continues(loop, loops_.back())) {
        loops_.back() = {loops_.back().extent * loop.extent, loop.strides};
      } else {
        loops_.push_back(loop);
      }
    }
    if (loops_.empty()) loops_.emplace_back();
  }

  [[nodiscard]] std::span<const Loop> loops() const { return loops_; }
  /// The strides within a run.
  [[nodiscard]] const Offsets& steps() const { return loops_.back().strides; }

  /// Calls `visit(offsets, done, length)` for each run of the innermost loop within `turns`; `done` counts
  /// the turns before that run, from the start of the range. The outermost loop may run past its extent.
  template <class Visit>
  void for_each_run(Range turns, Visit visit) const {
    // Every loop has at least two turns, so no tensor can have more loops than this.
    std::array<Index, 48> position;
    Offsets offsets{};
    const Index innermost = std::ssize(loops_) - 1;
    const auto move = [&](Index loop, Index by) {
      position[loop] += by;
      for (std::size_t i = 0; i < Count; ++i) offsets[i] += by * loops_[loop].strides[i];
    };
    for (Index loop = innermost, rest = turns.begin; loop >= 0; rest /= loops_[loop--].extent) {
      position[loop] = 0;
      move(loop, rest % loops_[loop].extent);
    }
    for (Index done = 0; done < turns.size();) {
      Index length = turns.size() - done;
      if (innermost > 0) length = std::min(length, loops_[innermost].extent - position[innermost]);
      visit(std::as_const(offsets), done, length);
      done += length;
      move(innermost, length);
      for (Index loop = innermost; loop > 0 && position[loop] == loops_[loop].extent; --loop) {
        move(loop, -position[loop]);
        move(loop - 1, 1);
      }
    }
  }

 private:
  static bool continues(const Loop& inner, const Loop& outer) {
    return std::ranges::equal(inner.strides, outer.strides, [&](Index step, Index outer_step) {
      return step * inner.extent == outer_step;
    });
  }

  std::vector<Loop> loops_;
};

/// Evenly spaced elements of one type.
template <class Byte>
struct Run {
  DType dtype = DType::f32;
  Byte* data = nullptr;
  Index offset = 0;
  Index step = 1;
};

/// Copies elements from one run to another, converting their type.
void copy_run(const Run<const std::byte>& source, const Run<std::byte>& target, Index length);

}  // namespace lamina::cpu
