#include "runtime/team.hpp"

#include <set>

#include <fmt/core.h>

#include <lamina/error.hpp>

namespace lamina {
namespace {

using Clock = Request::Time::clock;

double seconds_between(Request::Time first, Request::Time last) {
  return std::chrono::duration<double>(last - first).count();
}

/// How many times over a rank sends what it gives.
double times_sent(Collective kind, int ranks, bool is_root) {
  const double others = ranks - 1;
  switch (kind) {
    case Collective::all_reduce:
      return 2 * others / ranks;
    case Collective::all_gather:
      return others;
    case Collective::broadcast:
      return is_root ? 1 : 0;
    default:
      return others / ranks;
  }
}

}  // namespace

struct Team::Account {
  Traffic traffic;
  /// After an error the communicator may still write to these, so they outlive the plans that began them.
  std::set<std::shared_ptr<Message>> under_way;
  std::vector<std::pair<Request::Time, Request::Time>> flights;  ///< Since the last time that none was.

  /// Messages overlap, and each moment counts once.
  void count_flights() {
    std::ranges::sort(flights);
    Request::Time counted = Request::Time::min();
    for (const auto& [started, finished] : flights) {
      if (finished <= counted) continue;
      traffic.seconds += seconds_between(std::max(started, counted), finished);
      counted = finished;
    }
    flights.clear();
  }
};

Team::Team(std::unique_ptr<Communicator> communicator, double timeout_seconds)
    : communicator_(std::move(communicator)),
      account_(std::make_shared<Account>()),
      timeout_seconds_(timeout_seconds) {}

Team Team::split(int group) const {
  Team part = *this;
  if (communicator_) part.communicator_ = communicator_->split(group);
  return part;
}

Team Team::with_timeout(double seconds) const {
  Team same = *this;
  same.timeout_seconds_ = seconds;
  return same;
}

void Team::start(const std::shared_ptr<Message>& message, Collective kind, DType dtype, int root) const {
  message->started = Clock::now();
  message->carrier = communicator_;
  message->request = communicator_->start(kind, root, dtype, message->send, message->receive);
  account_->under_way.insert(message);
  account_->traffic.bytes +=
      times_sent(kind, size(), rank() == root) * static_cast<double>(message->send.size());
  account_->traffic.exposed_seconds += seconds_between(message->started, Clock::now());
}

void Team::wait(const std::shared_ptr<Message>& message) const {
  const Request::Time since = Clock::now();
  const auto finished = message->request->wait_until(
      since + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(timeout_seconds_)));
  if (!finished) {
    throw Error(Fault::other,
                fmt::format("another rank has not answered for {:g} s; if it is only slow, raise "
                            "distributed.timeout",
                            timeout_seconds_));
  }
  message->request.reset();
  message->carrier.reset();
  message->finished = *finished;
  account_->traffic.exposed_seconds += seconds_between(since, Clock::now());
  account_->flights.emplace_back(message->started, message->finished);
  account_->under_way.erase(message);
  if (is_quiet()) account_->count_flights();
}

bool Team::is_quiet() const { return !account_ || account_->under_way.empty(); }

void Team::abort(int status) const {
  communicator_->abort(status);
  std::_Exit(status);
}

Traffic Team::traffic() const { return account_ ? account_->traffic : Traffic{}; }

std::vector<std::byte> Team::gathered(std::span<const std::byte> own) const {
  if (size() == 1 || own.empty()) return {own.begin(), own.end()};
  const auto message = std::make_shared<Message>();
  message->send.assign(own.begin(), own.end());
  message->receive.resize(own.size() * size());
  start(message, Collective::all_gather, DType::u8);
  wait(message);
  return std::move(message->receive);
}

std::vector<std::byte> Team::joined_bytes(std::span<const std::byte> own) const {
  const std::vector<std::size_t> lengths = each(own.size());
  std::vector<std::byte> padded(std::ranges::max(lengths));
  std::ranges::copy(own, padded.begin());
  const std::vector<std::byte> all = gathered(padded);
  std::vector<std::byte> bytes;
  for (std::size_t rank = 0; rank < lengths.size(); ++rank)
    std::ranges::copy(std::span(all).subspan(rank * padded.size(), lengths[rank]), std::back_inserter(bytes));
  return bytes;
}

std::vector<std::string> Team::joined(const std::vector<std::string>& own) const {
  std::vector<std::size_t> lengths;
  std::vector<char> letters;
  for (const std::string& text : own) {
    lengths.push_back(text.size());
    letters.insert(letters.end(), text.begin(), text.end());
  }
  letters = joined(letters);
  std::vector<std::string> texts;
  const char* next = letters.data();
  for (const std::size_t length : joined(lengths)) {
    texts.emplace_back(next, length);
    next += length;
  }
  return texts;
}

}  // namespace lamina
