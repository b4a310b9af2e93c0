#pragma once

#include <future>

#include <lamina/model.hpp>

namespace lamina {

/// Runs a model on threads of its own, for a stream such as a camera's. One input is prepared while the one
/// before it runs. Any threads may call it at once.
///
/// An input takes up room from when it is submitted until it is collected, so memory stays bounded even if
/// nobody collects. Inputs are numbered from 0 as they are accepted, and are collected in that order.
class PredictionQueue {
 public:
  struct Finished {
    Index number = 0;
    std::future<Answer> answer;  ///< It is ready. `get` throws if this input failed; the others go on.
  };

  explicit PredictionQueue(Model model, Index capacity = 3);
  PredictionQueue(const PredictionQueue&) = delete;
  PredictionQueue& operator=(const PredictionQueue&) = delete;
  /// Waits for the input that is running, and drops the rest. No other thread may be in a call.
  ~PredictionQueue();

  // These return the input's number, or nothing if it was not accepted, as none is after `close`.

  /// Waits for room, which only another thread's `collect` can make.
  std::optional<Index> submit(Input input);
  /// Does not accept the input if there is no room.
  std::optional<Index> try_submit(Input input);
  /// Makes room by dropping the oldest input that is waiting, or else the oldest answer. A capacity of 3 or
  /// more always has one of those.
  std::optional<Index> submit_latest(Input input);

  /// Waits for the next answer. Returns nothing once the queue is closed and empty.
  [[nodiscard]] std::optional<Finished> collect();
  /// Returns nothing if the next answer is not ready.
  [[nodiscard]] std::optional<Finished> try_collect();

  /// Ends the stream. What was accepted still runs, and can be collected.
  void close();

 private:
  class Line;

  std::unique_ptr<Line> line_;
};

}  // namespace lamina
