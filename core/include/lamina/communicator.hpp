#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>

#include <lamina/ops.hpp>

namespace lamina {

/// A collective under way. Destroying one that has not finished gives it up, and the job must then abort.
class Request {
 public:
  using Time = std::chrono::steady_clock::time_point;

  Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  virtual ~Request() = default;

  /// Waits until it has finished, and returns when that was. Returns nothing if the deadline comes first.
  [[nodiscard]] virtual std::optional<Time> wait_until(Time deadline) = 0;
};

/// Moves host memory between the processes of one job.
class Communicator {
 public:
  Communicator() = default;
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  virtual ~Communicator() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Every rank calls it; those that name the same group get one communicator, in their present order.
  [[nodiscard]] virtual std::unique_ptr<Communicator> split(int group) = 0;

  /// Returns at once. Every rank starts the same collectives in the same order, and leaves both spans
  /// alone until it has waited. The core sums f32 and bf16 alone, and every rank must get the same bits.
  [[nodiscard]] virtual std::unique_ptr<Request> start(Collective kind, int root, DType dtype,
                                                       std::span<const std::byte> send,
                                                       std::span<std::byte> receive) = 0;

  /// Ends every rank of the job.
  [[noreturn]] virtual void abort(int status) = 0;
};

struct CommunicatorFactory {
  /// Whether its launcher started this process. It must not initialise anything.
  std::function<bool()> launched;
  std::function<std::unique_ptr<Communicator>()> open;  ///< Null says that the process is alone.
};

}  // namespace lamina
