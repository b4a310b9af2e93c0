#include <algorithm>
#include <condition_variable>
#include <list>
#include <thread>
#include <utility>

#include <lamina/prediction_queue.hpp>

#include "embed/loaded_model.hpp"
#include "embed/pixels.hpp"

namespace lamina {
namespace {

enum class Stage : std::uint8_t { submitted, preparing, prepared, running, done };
enum class WhenFull : std::uint8_t { wait, refuse, drop };

/// The worker whose stage it is in uses it without the lock.
struct Entry {
  Input input;
  Index number = 0;
  Stage stage = Stage::submitted;
  Predictor::Job job;
  std::promise<Answer> answer;
};

using Entries = std::list<std::shared_ptr<Entry>>;

}  // namespace

class PredictionQueue::Line {
 public:
  Line(Model model, Index capacity) : model_(std::move(model)), capacity_(capacity) {
    if (capacity < 1) throw Error(Fault::usage, "a queue's capacity must be at least 1");
    Model::Loaded* loaded = &model_.loaded();
    preparer_ = worker(Stage::submitted, Stage::preparing, Stage::prepared,
                       [=](Entry& entry) { entry.job = loaded->prepare(std::move(entry.input)); });
    runner_ = worker(Stage::prepared, Stage::running, Stage::done,
                     [=](Entry& entry) { entry.answer.set_value(loaded->answer(std::move(entry.job))); });
  }

  std::optional<Index> submit(Input input, WhenFull when_full) {
    std::unique_lock lock(mutex_);
    if (closed_ || (when_full == WhenFull::refuse && is_full())) return {};
    if (const auto* pixels = std::get_if<Pixels>(&input.first)) {
      // The caller's buffer will soon hold the next frame.
      lock.unlock();
      input.first = copy_of(*pixels);
      lock.lock();
    }
    if (when_full == WhenFull::wait) changed_.wait(lock, [&] { return closed_ || !is_full(); });
    if (when_full == WhenFull::drop && !closed_ && is_full()) drop_one();
    if (closed_ || is_full()) return {};
    entries_.push_back(std::make_shared<Entry>(Entry{std::move(input), accepted_}));
    changed_.notify_all();
    return accepted_++;
  }

  std::optional<Finished> collect(bool waits) {
    std::unique_lock lock(mutex_);
    const auto is_ready = [&] { return !entries_.empty() && entries_.front()->stage == Stage::done; };
    if (waits) changed_.wait(lock, [&] { return is_ready() || (closed_ && entries_.empty()); });
    if (!is_ready()) return {};
    Finished finished{entries_.front()->number, entries_.front()->answer.get_future()};
    entries_.pop_front();
    changed_.notify_all();
    return finished;
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    closed_ = true;
    changed_.notify_all();
  }

 private:
  [[nodiscard]] bool is_full() const { return std::ssize(entries_) >= capacity_; }

  [[nodiscard]] Entries::const_iterator first_at(Stage stage) const {
    return std::ranges::find(entries_, stage, &Entry::stage);
  }

  /// Never one that a worker has: a stream that comes faster than the model runs would get no answer at all.
  void drop_one() {
    const auto waits = [](Stage stage) { return stage == Stage::submitted || stage == Stage::prepared; };
    auto entry = std::ranges::find_if(std::as_const(entries_), waits, &Entry::stage);
    if (entry == entries_.end()) entry = first_at(Stage::done);
    if (entry != entries_.end()) entries_.erase(entry);
  }

  /// Takes each entry that is `waiting` through `busy` to `next`. One that fails is done.
  std::jthread worker(Stage waiting, Stage busy, Stage next, std::function<void(Entry&)> work) {
    return std::jthread([=, this, work = std::move(work)](const std::stop_token& stop) {
      std::unique_lock lock(mutex_);
      while (changed_.wait(lock, stop, [&] { return first_at(waiting) != entries_.end(); }) &&
             !stop.stop_requested()) {
        const std::shared_ptr<Entry> entry = *first_at(waiting);
        entry->stage = busy;
        lock.unlock();
        Stage reached = next;
        try {
          work(*entry);
        } catch (...) {
          entry->answer.set_exception(std::current_exception());
          reached = Stage::done;
        }
        lock.lock();
        entry->stage = reached;
        changed_.notify_all();
      }
    });
  }

  Model model_;
  Index capacity_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Entries entries_;  ///< The oldest is first.
  Index accepted_ = 0;
  bool closed_ = false;
  // Last, so that they end before anything that they use.
  std::jthread preparer_;
  std::jthread runner_;
};

PredictionQueue::PredictionQueue(Model model, Index capacity)
    : line_(std::make_unique<Line>(std::move(model), capacity)) {}

PredictionQueue::~PredictionQueue() = default;

std::optional<Index> PredictionQueue::submit(Input input) {
  return line_->submit(std::move(input), WhenFull::wait);
}

std::optional<Index> PredictionQueue::try_submit(Input input) {
  return line_->submit(std::move(input), WhenFull::refuse);
}

std::optional<Index> PredictionQueue::submit_latest(Input input) {
  return line_->submit(std::move(input), WhenFull::drop);
}

std::optional<PredictionQueue::Finished> PredictionQueue::collect() { return line_->collect(true); }

std::optional<PredictionQueue::Finished> PredictionQueue::try_collect() { return line_->collect(false); }

void PredictionQueue::close() { line_->close(); }

}  // namespace lamina
