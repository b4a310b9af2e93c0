#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include <lamina/communicator.hpp>

#include "api.hpp"

namespace lamina::mpi {

/// Calls one of MPI's non-blocking collectives.
using Stage = std::function<void(MPI_Request*)>;

/// MPI from its start to its end, and the collectives under way. MPICH moves data only while it is called,
/// so a thread calls it now and then, and sleeps in between so as not to take a core from the kernels.
class Session {
 public:
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Whoever calls MPI must hold it.
  [[nodiscard]] std::unique_lock<std::mutex> turn() { return std::unique_lock(mutex_); }

  /// Starts `first`, and then any `second` once that has finished. On each communicator, second stages start
  /// in the order of their first ones, which makes it the same order on every rank.
  [[nodiscard]] std::unique_ptr<Request> start(MPI_Comm communicator, const Stage& first, Stage second = {});

 private:
  struct Operation;
  class Ticket;

  void advance();
  void keep_moving(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::list<std::shared_ptr<Operation>> under_way_;
  std::jthread thread_;
};

}  // namespace lamina::mpi
