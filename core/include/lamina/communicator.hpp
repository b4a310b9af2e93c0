#pragma once

#include <functional>
#include <memory>

#include <lamina/ops.hpp>

namespace lamina {

/// A collective under way.
class Request {
 public:
  Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  virtual ~Request() = default;

  virtual void wait() = 0;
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
  /// alone until it has waited.
  [[nodiscard]] virtual std::unique_ptr<Request> start(Collective kind, int root, DType dtype,
                                                       std::span<const std::byte> send,
                                                       std::span<std::byte> receive) = 0;

  /// Ends every rank of the job.
  [[noreturn]] virtual void abort(int status) = 0;
};

struct CommunicatorFactory {
  /// Whether its launcher started this process. It must not initialise anything.
  std::function<bool()> launched;
  std::function<std::unique_ptr<Communicator>()> open;
};

}  // namespace lamina
