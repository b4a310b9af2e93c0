#include "device.hpp"

#include <charconv>

#include <omp.h>

#include <lamina/cores.hpp>

#include "precision.hpp"

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

namespace lamina::cpu {
namespace {

/// The count decides how sums are split, so a run keeps the one that it had, if there are still cores for it.
int choose_threads(const DeviceOptions& options) {
  std::string& choice = (*options.choices)["cpu threads"];
  int earlier = 0;
  std::from_chars(choice.data(), choice.data() + choice.size(), earlier);
  const int cores = usable_cores(omp_get_num_procs());
  const int unasked = earlier > 0 ? std::min(earlier, cores) : cores;
  const int threads = options.threads > 0 ? options.threads : unasked;
  choice = std::to_string(threads);
  return threads;
}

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

}  // namespace

CpuDevice::CpuDevice(const DeviceOptions& options)
    : simd_(supported_instruction_sets().at(options.index)),
      precision_(options.precision),
      threads_(choose_threads(options)) {
  require_precision(precision_, simd_);
}

std::string CpuDevice::description() const {
  return std::string(simd_.name) + ", " + std::to_string(threads_) + (threads_ == 1 ? " thread" : " threads");
}

int CpuDevice::workers_for(Index operations) const {
  constexpr Index worth_a_thread = 16384;
  return static_cast<int>(std::clamp<Index>(operations / worth_a_thread, 1, threads_));
}

void CpuDevice::run_parallel(Index count, const void* task, void (*call)(const void*, Index)) const {
  // The team is always whole: OpenMP ends the threads that a smaller one leaves out.
#pragma omp parallel num_threads(threads_) if (count > 1)
  {
    [[maybe_unused]] const FlushSubnormals flush;
    if (count <= threads_) {
      // A thread keeps its number from kernel to kernel, and so finds its part of a tensor in its cache.
#pragma omp for schedule(static, 1) nowait
      for (Index number = 0; number < count; ++number) call(task, number);
    } else {
#pragma omp for schedule(dynamic) nowait
      for (Index number = 0; number < count; ++number) call(task, number);
    }
  }
}

}  // namespace lamina::cpu
