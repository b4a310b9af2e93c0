#pragma once

#include <hwy/aligned_allocator.h>

#include "maps/strip_plan.hpp"
#include "maps/totals.hpp"
#include "simd/prefetch.hpp"

namespace lamina::cpu {

/// Runs a map over ranges of its domain, for several workers at once. A run is `begin`, then `sweep` over
/// every element once, then `end`.
class StripMap {
 public:
  StripMap(StripPlan plan, int workers);

  /// Every range must start at a multiple of this, or of the sweep's granule.
  [[nodiscard]] Index width() const { return plan_.width; }

  void begin(const Arguments& arguments);
  /// `local` holds the range's part of the local input, or receives that of the local output.
  void sweep(Index worker, Range elements, float* local = nullptr);
  /// Writes the reduced outputs.
  void end();

  /// Adds the memory that a sweep of this range will touch.
  void anticipate(Range elements, Prefetch& prefetch) const;

 private:
  struct alignas(line_bytes) Worker {
    hwy::AlignedFreeUniquePtr<float[]> memory;
    std::vector<float*> buffers;    ///< By slot, temporaries included.
    std::vector<float*> addresses;  ///< What the loops are given, by slot.
    std::vector<Totals> totals;     ///< By slot.
    Index unsaved_rows = 0;         ///< Rows summed in single precision so far.
  };

  void gather(std::size_t slot, Range elements, float* buffer) const;
  void scatter(Worker& worker, std::size_t slot, Range elements) const;
  void run_strip(Worker& worker, Range elements, float* local) const;
  void run_last_row(Worker& worker, Range elements, float* local) const;
  void execute(Worker& worker, Range elements, Index rows) const;
  void save_sums(Worker& worker, Index columns) const;

  StripPlan plan_;
  Index rows_at_once_;
  std::vector<std::byte*> tensors_;  ///< By slot.
  std::vector<Worker> workers_;
};

}  // namespace lamina::cpu
