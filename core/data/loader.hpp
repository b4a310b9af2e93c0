#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "data/batch.hpp"
#include "data/dataset.hpp"
#include "data/settings.hpp"

namespace lamina {

struct Pass {
  Index batch_size = 1;
  /// Of training, from 1. With one, samples are augmented by it, the seed and their index, and by nothing
  /// else.
  std::optional<Index> epoch;
  std::uint64_t seed = 0;
  Index first_batch = 0;  ///< Those before it are skipped without being read.
};

/// One pass over a dataset, in batches of which the last may be short. A worker thread prepares the next
/// two batches while the caller uses this one, and sleeps in between.
class Loader {
 public:
  Loader(Dataset dataset, const DataSettings& settings, const Pass& pass);

  /// Exchanges `batch` for the next one, so that its storage is used again. False after the last. Throws
  /// what the source threw.
  [[nodiscard]] bool next(Batch& batch);
  /// What `next` will give, with its elements at the same addresses. It never waits or throws: null if that
  /// batch is not ready.
  [[nodiscard]] const Batch* upcoming();

 private:
  /// With one, the batch after the current one would never be ready as a step starts.
  static constexpr Index depth = 2;

  void work(const std::stop_token& stop);
  void fill(std::span<const Index> indices, Batch& batch) const;

  Dataset dataset_;
  Preprocessing preprocessing_;
  Index batch_size_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  /// Batch i lies at i % depth. Those from `taken_` up to `filled_` are the caller's; the rest, the worker's.
  std::array<Batch, depth> ring_;
  Index taken_ = 0;
  Index filled_ = 0;
  std::exception_ptr error_;  ///< What came in place of batch `filled_`.
  std::jthread worker_;       ///< Last, so that it stops before the rest is destroyed.
};

}  // namespace lamina
