#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "data/batch.hpp"
#include "data/dataset.hpp"
#include "data/preprocessing.hpp"

namespace lamina {

/// One pass over a dataset, in batches of which the last may be short. A worker thread prepares the next
/// batch while the caller uses this one, and sleeps in between.
class Loader {
 public:
  Loader(Dataset dataset, Preprocessing preprocessing, Index batch_size);

  /// Exchanges `batch` for the next one, so that its storage is used again. False after the last. Throws
  /// what the source threw.
  [[nodiscard]] bool next(Batch& batch);

 private:
  void work(const std::stop_token& stop);
  void fill(std::span<const Index> indices, Batch& batch) const;

  Dataset dataset_;
  Preprocessing preprocessing_;
  Index batch_size_;
  Index delivered_ = 0;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool ready_ = false;  ///< While it is set, the next two are the caller's; otherwise, the worker's.
  Batch waiting_;
  std::exception_ptr error_;
  std::jthread worker_;  ///< Last, so that it stops before the rest is destroyed.
};

}  // namespace lamina
