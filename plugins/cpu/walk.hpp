#pragma once

#include "device.hpp"
#include "simd/plane.hpp"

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

  /// The strides from one run to the next.
  [[nodiscard]] Offsets pitches() const { return loops_.size() > 1 ? loops_.rbegin()[1].strides : Offsets{}; }

  /// Calls `visit(offsets, done, length)` for each run of the innermost loop within `turns`; `done` counts
  /// the turns before that run, from the start of the range. The outermost loop may run past its extent.
  template <class Visit>
  void for_each_run(Range turns, Visit visit) const {
    for_each_plane(turns, [&, pitch = pitches()](Offsets offsets, Index done, Index length, Index runs) {
      for (Index run = 0; run < runs; ++run) {
        visit(std::as_const(offsets), done + run * length, length);
        for (std::size_t i = 0; i < Count; ++i) offsets[i] += pitch[i];
      }
    });
  }

  /// The same, but calls `visit(offsets, done, length, runs)` once for evenly spaced whole runs.
  template <class Visit>
  void for_each_plane(Range turns, Visit visit) const {
    // Every loop has at least two turns, so no tensor can have more loops than this.
    std::array<Index, 48> position;
    Offsets offsets{};
    const Index innermost = std::ssize(loops_) - 1;
    const auto move = [&](Index loop, Index by) {
      position[loop] += by;
      for (std::size_t i = 0; i < Count; ++i) offsets[i] += by * loops_[loop].strides[i];
    };
    const auto at_most_the_rest = [&](Index loop, Index wanted) {
      return loop > 0 ? std::min(wanted, loops_[loop].extent - position[loop]) : wanted;
    };
    if (turns.size() <= 0) return;
    for (Index loop = innermost, rest = turns.begin; loop >= 0; rest /= loops_[loop--].extent) {
      position[loop] = 0;
      move(loop, rest % loops_[loop].extent);
    }
    for (Index done = 0; done < turns.size();) {
      const Index length = at_most_the_rest(innermost, turns.size() - done);
      const bool whole = innermost > 0 && length == loops_[innermost].extent;
      const Index runs = whole ? at_most_the_rest(innermost - 1, (turns.size() - done) / length) : 1;
      visit(std::as_const(offsets), done, length, runs);
      done += runs * length;
      Index loop = whole ? innermost - 1 : innermost;
      move(loop, whole ? runs : length);
      for (; loop > 0 && position[loop] == loops_[loop].extent; --loop) {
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

/// Whether a `Walk` describes it and the vector loops load it.
[[nodiscard]] constexpr bool is_walkable(Layout layout) {
  return layout.strided() && !layout.texture && layout.encoding != Encoding::f16;
}

/// Copies runs of elements, converting their type.
class Copier {
 public:
  explicit Copier(const Simd& simd) : move_(planes_for(simd.set)) {}

  void operator()(const Runs<const std::byte>& source, const Runs<std::byte>& target, Index length,
                  Index runs = 1) const;

 private:
  MovePlane move_;
};

}  // namespace lamina::cpu
