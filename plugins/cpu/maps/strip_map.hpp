#pragma once

#include <hwy/aligned_allocator.h>

#include "maps/strip_plan.hpp"
#include "maps/totals.hpp"
#include "simd/prefetch.hpp"

namespace lamina::cpu {

/// Runs a map over ranges of its domain, for several workers at once. A run is `begin`, then `sweep` over
/// every element once, then `end`. Each worker gets ready on its own thread, at its first sweep.
class StripMap {
 public:
  StripMap(StripPlan plan, int workers);

  /// Every range must start at a multiple of this, which divides the sweep's granule.
  [[nodiscard]] Index unit() const { return plan_.unit; }

  void begin(const Arguments& arguments);
  /// `local` holds the range's part of the local input, or receives that of the local output.
  void sweep(Index worker, Range elements, float* local = nullptr);
  /// Writes the reduced outputs.
  void end();

  /// Adds the memory that a sweep of this range will touch.
  void anticipate(Range elements, Prefetch& prefetch) const;

 private:
  struct alignas(2 * line_bytes) Worker {
    hwy::AlignedFreeUniquePtr<float[]> memory;
    std::vector<std::byte*> addresses;  ///< What the steps are given, by slot, temporaries included.
    std::vector<Totals> totals;         ///< By slot.
    Index run = 0;                      ///< The last that it got ready for.
    Index span_start = 0;               ///< Of the span that its rows are for.
    Index unsaved = 0;                  ///< Elements reduced in single precision so far.

    [[nodiscard]] float* buffer(std::size_t slot) const { return reinterpret_cast<float*>(addresses[slot]); }
  };

  /// A tensor that is used where it lies.
  struct Stream {
    std::size_t slot;
    Index element_bytes;
  };

  void classify(std::size_t slot);
  void allocate(Worker& worker) const;
  void get_ready(Worker& worker, Index span_start) const;
  void enter_span(Worker& worker, Index span_start) const;
  void sweep_span(Worker& worker, Range elements, float* local) const;
  void fill_row(Worker& worker, std::size_t slot) const;
  void save_row(Worker& worker, std::size_t slot) const;
  void gather(std::size_t slot, Range elements, float* buffer) const;
  void scatter(Worker& worker, std::size_t slot, Range elements) const;

  StripPlan plan_;
  std::vector<Stream> streams_;
  std::vector<std::size_t> uncached_steps_;
  // Slots:
  std::vector<std::size_t> locals_;
  std::vector<std::size_t> rows_in_;  ///< Without the constants, which are filled once.
  std::vector<std::size_t> rows_out_;
  std::vector<std::size_t> staged_in_;
  std::vector<std::size_t> staged_out_;
  std::vector<std::size_t> reduced_;

  Index span_ = 0;  ///< The shortest of any slot.
  Index longest_strip_ = Index{1} << 48;
  Index most_unsaved_ = 0;
  std::vector<std::byte*> tensors_;  ///< By slot.
  std::vector<Worker> workers_;
  Index run_ = 0;  ///< Counts only where workers have to get ready.
};

}  // namespace lamina::cpu
