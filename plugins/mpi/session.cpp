#include "session.hpp"

#include <set>
#include <utility>

namespace lamina::mpi {
namespace {

using Clock = Request::Time::clock;

/// A socket's buffer lasts longer than this even at 10 Gbit/s. Waking more often costs the kernels more than
/// it gains.
constexpr std::chrono::microseconds nap{1000};
/// A rank that has waited this long is waiting for work of another kind, such as the writing of a checkpoint.
constexpr std::chrono::milliseconds eager_wait{50};

}  // namespace

struct Session::Operation {
  MPI_Comm communicator = MPI_COMM_NULL;
  Stage second;
  bool has_second_to_start = false;
  MPI_Request handle = MPI_REQUEST_NULL;
  std::optional<Request::Time> finished;
  std::exception_ptr failure;

  /// Returns whether it has finished.
  bool advance(bool may_start_second) {
    int done = 0;
    api().MPI_Test(&handle, &done, MPI_STATUS_IGNORE);
    if (done == 0 || !has_second_to_start) return done != 0;
    if (may_start_second) {
      has_second_to_start = false;
      second(&handle);
    }
    return false;
  }
};

class Session::Ticket final : public Request {
 public:
  Ticket(Session& session, std::shared_ptr<Operation> operation)
      : session_(&session), operation_(std::move(operation)) {}

  /// MPI's own waits spin, which starves the very rank that is awaited where ranks outnumber cores.
  std::optional<Time> wait_until(Time deadline) override {
    const Time since = Clock::now();
    for (Time now = since; !has_finished(); now = Clock::now()) {
      if (now > deadline) return {};
      now - since < eager_wait ? std::this_thread::yield() : std::this_thread::sleep_for(nap / 10);
    }
    if (operation_->failure) std::rethrow_exception(operation_->failure);
    return operation_->finished;
  }

 private:
  bool has_finished() {
    const auto turn = session_->turn();
    if (!operation_->finished) session_->advance();
    return operation_->finished.has_value();
  }

  Session* session_;
  std::shared_ptr<Operation> operation_;
};

Session::Session() {
  int provided = 0;
  api().MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED) throw Error(Fault::backend, "this MPICH was built without threads");
  api().MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  thread_ = std::jthread([this](const std::stop_token& stop) { keep_moving(stop); });
}

Session::~Session() {
  thread_ = {};
  api().MPI_Finalize.quietly();
}

std::unique_ptr<Request> Session::start(MPI_Comm communicator, const Stage& first, Stage second) {
  const bool has_second = static_cast<bool>(second);
  const auto operation = std::make_shared<Operation>(Operation{communicator, std::move(second), has_second});
  const auto lock = turn();
  first(&operation->handle);
  under_way_.push_back(operation);
  advance();
  if (under_way_.size() == 1) has_work_.notify_one();
  return std::make_unique<Ticket>(*this, operation);
}

void Session::advance() {
  std::set<MPI_Comm> held_up;
  for (const std::shared_ptr<Operation>& operation : under_way_) {
    try {
      if (operation->advance(!held_up.contains(operation->communicator))) operation->finished = Clock::now();
    } catch (const Error&) {
      operation->failure = std::current_exception();
      operation->finished = Clock::now();
    }
    if (operation->has_second_to_start) held_up.insert(operation->communicator);
  }
  under_way_.remove_if([](const auto& operation) { return operation->finished.has_value(); });
}

void Session::keep_moving(const std::stop_token& stop) {
  auto lock = turn();
  while (has_work_.wait(lock, stop, [&] { return !under_way_.empty(); }) && !stop.stop_requested()) {
    lock.unlock();
    std::this_thread::sleep_for(nap);
    lock.lock();
    advance();
  }
}

}  // namespace lamina::mpi
