#include "device.hpp"

#include <charconv>

#include "precision.hpp"

namespace lamina::cpu {
namespace {

/// The count decides how sums are split, so a run keeps the one that it had, if there are still cores for it.
int choose_threads(const DeviceOptions& options) {
  std::string& choice = (*options.choices)["cpu threads"];
  int earlier = 0;
  std::from_chars(choice.data(), choice.data() + choice.size(), earlier);
  const int cores = available_cores();
  const int unasked = earlier > 0 ? std::min(earlier, cores) : cores;
  const int threads = options.threads > 0 ? options.threads : unasked;
  choice = std::to_string(threads);
  return threads;
}

}  // namespace

CpuDevice::CpuDevice(const DeviceOptions& options)
    : simd_(supported_instruction_sets().at(options.index)),
      precision_(options.precision),
      threads_(choose_threads(options)),
      team_(std::make_unique<ThreadTeam>(threads_)) {
  require_precision(precision_, simd_);
}

std::string CpuDevice::description() const {
  return std::string(simd_.name) + ", " + std::to_string(threads_) + (threads_ == 1 ? " thread" : " threads");
}

void CpuDevice::upload(std::span<const std::byte> source, const BufferView& target) {
  if (!source.empty()) copy_bytes(source.data(), target.data(), std::ssize(source));
}

void CpuDevice::download(const BufferView& source, std::span<std::byte> target) {
  if (!target.empty()) copy_bytes(source.data(), target.data(), std::ssize(target));
}

void CpuDevice::copy_bytes(const std::byte* source, std::byte* target, Index bytes) const {
  const int workers = workers_for(bytes / bytes_of(1));
  parallel(workers, [&](Index worker) {
    const Range mine = Range{0, bytes}.share(worker, workers);
    std::copy_n(source + mine.begin, mine.size(), target + mine.begin);
  });
}

int CpuDevice::workers_for(Index operations) const {
  constexpr Index worth_a_thread = 16384;
  return static_cast<int>(std::clamp<Index>(operations / worth_a_thread, 1, threads_));
}

}  // namespace lamina::cpu
