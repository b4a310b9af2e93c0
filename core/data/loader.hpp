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

class BatchMaker;

struct Pass {
  Index batch_size = 1;
  /// Of training, from 1. With one, samples are augmented by it, the seed and their index, and by nothing
  /// else.
  std::optional<Index> epoch;
  std::uint64_t seed = 0;
  Index first_batch = 0;  ///< Those before it are skipped without being read.
};

/// One pass over a dataset, in batches of which the last may be short. Worker threads share the rows of the
/// next two batches while the caller uses this one, and sleep in between.
class Loader {
 public:
  Loader(Dataset dataset, const DataSettings& settings, const Pass& pass);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  /// Exchanges `batch` for the next one, so that its storage is used again. False after the last. Throws
  /// what the source threw.
  [[nodiscard]] bool next(Batch& batch);
  /// What `next` will give, with its elements at the same addresses. It never waits or throws: null if that
  /// batch is not ready.
  [[nodiscard]] const Batch* upcoming();

 private:
  /// With one, the batch after the current one would never be ready as a step starts.
  static constexpr Index depth = 2;

  struct Slot {
    Batch batch;
    Index rows_left = 0;
    bool ready = false;
    std::exception_ptr error;  ///< What came in place of the batch.
  };

  /// Some rows of one batch.
  struct Share {
    Index number = 0;
    Index first = 0;
    Index count = 0;
  };

  void work(const std::stop_token& stop);
  [[nodiscard]] Share claim();

  Dataset dataset_;
  std::unique_ptr<const BatchMaker> maker_;
  Index batch_size_;
  Index share_size_;

  std::mutex mutex_;
  std::condition_variable_any has_room_;
  std::condition_variable has_batch_;
  std::array<Slot, depth> ring_;       ///< Batch i lies at i % depth.
  Index taken_;                        ///< Batches that the caller has had.
  Index claimed_;                      ///< Samples that workers have taken on.
  std::vector<std::jthread> workers_;  ///< Last, so that they stop before the rest is destroyed.
};

}  // namespace lamina
