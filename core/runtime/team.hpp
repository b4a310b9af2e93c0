#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <lamina/communicator.hpp>

namespace lamina {

/// What a rank's messages have cost so far.
struct Traffic {
  double bytes = 0;            ///< Sent, by an algorithm that sends as little as it can.
  double seconds = 0;          ///< While at least one message was under way.
  double exposed_seconds = 0;  ///< While the rank was starting one or waiting for one.

  [[nodiscard]] Traffic operator-(const Traffic& earlier) const {
    return {bytes - earlier.bytes, seconds - earlier.seconds, exposed_seconds - earlier.exposed_seconds};
  }
};

/// One collective's memory on the host.
struct Message {
  std::vector<std::byte> send;
  std::vector<std::byte> receive;
  std::shared_ptr<Communicator> carrier;  ///< It must outlive the request.
  std::unique_ptr<Request> request;
  Request::Time started;
  Request::Time finished;
};

/// Some ranks, and the communicator that joins them. Copies share it, and teams that were split from one
/// another share their account of traffic. By default it is one rank alone, for which nothing is sent.
class Team {
 public:
  Team() = default;
  Team(std::unique_ptr<Communicator> communicator, double timeout_seconds);

  [[nodiscard]] int rank() const { return communicator_ ? communicator_->rank() : 0; }
  [[nodiscard]] int size() const { return communicator_ ? communicator_->size() : 1; }
  /// The first rank is the one that prints and writes.
  [[nodiscard]] bool leads() const { return rank() == 0; }

  [[nodiscard]] Team split(int group) const;
  [[nodiscard]] Team with_timeout(double seconds) const;

  void start(const std::shared_ptr<Message>& message, Collective kind, DType dtype, int root = 0) const;
  /// Throws if the others have not done their part within the timeout.
  void wait(const std::shared_ptr<Message>& message) const;
  /// Whether every message of the related teams has been waited for. If not, only `abort` can end the job.
  [[nodiscard]] bool is_quiet() const;
  [[noreturn]] void abort(int status) const;
  [[nodiscard]] Traffic traffic() const;

  // The host's own collectives. Every rank calls them and gets the same result, in the order of the ranks.

  /// Each rank gives as many bytes.
  [[nodiscard]] std::vector<std::byte> gathered(std::span<const std::byte> own) const;

  template <class T>
  [[nodiscard]] std::vector<T> each(const T& own) const {
    return items_in<T>(gathered(std::as_bytes(std::span(&own, 1))));
  }

  template <class T>
  [[nodiscard]] T total(T own) const {
    T sum{};
    for (const T& part : each(own)) sum += part;
    return sum;
  }

  /// Lists of any lengths, one after another.
  template <class T>
  [[nodiscard]] std::vector<T> joined(const std::vector<T>& own) const {
    return items_in<T>(joined_bytes(std::as_bytes(std::span(own))));
  }
  [[nodiscard]] std::vector<std::string> joined(const std::vector<std::string>& own) const;

 private:
  struct Account;

  template <class T>
  static std::vector<T> items_in(std::span<const std::byte> bytes) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> items(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, std::as_writable_bytes(std::span(items)).begin());
    return items;
  }

  [[nodiscard]] std::vector<std::byte> joined_bytes(std::span<const std::byte> own) const;

  std::shared_ptr<Communicator> communicator_;
  std::shared_ptr<Account> account_;
  double timeout_seconds_ = 0;
};

}  // namespace lamina
