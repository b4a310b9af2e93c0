#include "data/loader.hpp"

#include "data/batch_maker.hpp"

namespace lamina {
namespace {

template <class Action>
std::exception_ptr error_from(const Action& action) {
  try {
    action();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

}  // namespace

Loader::Loader(Dataset dataset, const DataSettings& settings, const Pass& pass)
    : dataset_(std::move(dataset)),
      maker_(std::make_unique<BatchMaker>(dataset_, settings, pass.seed, pass.epoch)),
      batch_size_(dataset_.batch_size(pass.batch_size)),
      share_size_(ceil_div(batch_size_, settings.loading.background_threads())),
      taken_(pass.first_batch),
      claimed_(pass.first_batch * batch_size_),
      workers_(settings.loading.background_threads()) {
  for (std::jthread& worker : workers_)
    worker = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

Loader::~Loader() {
  for (std::jthread& worker : workers_) worker.request_stop();
}

bool Loader::next(Batch& batch) {
  {
    std::unique_lock lock(mutex_);
    if (taken_ * batch_size_ >= dataset_.size()) return false;
    Slot& slot = ring_[taken_ % depth];
    has_batch_.wait(lock, [&] { return slot.ready; });
    if (slot.error) std::rethrow_exception(slot.error);
    std::swap(batch, slot.batch);
    slot.ready = false;
    ++taken_;
  }
  has_room_.notify_one();
  return true;
}

const Batch* Loader::upcoming() {
  const std::scoped_lock lock(mutex_);
  const Slot& slot = ring_[taken_ % depth];
  return slot.ready && !slot.error ? &slot.batch : nullptr;
}

Loader::Share Loader::claim() {
  const Index number = claimed_ / batch_size_;
  const Index first = claimed_ % batch_size_;
  const Index rows = std::min(batch_size_, dataset_.size() - number * batch_size_);
  if (first == 0) {
    Slot& slot = ring_[number % depth];
    slot.rows_left = rows;
    slot.error = error_from([&] { maker_->start(slot.batch, rows); });
  }
  const Index count = std::min(share_size_, rows - first);
  claimed_ += count;
  return {number, first, count};
}

void Loader::work(const std::stop_token& stop) {
  const auto has_work = [this] {
    return claimed_ < std::min(dataset_.size(), (taken_ + depth) * batch_size_);
  };
  Sample sample;
  std::unique_lock lock(mutex_);
  while (has_room_.wait(lock, stop, has_work) && !stop.stop_requested()) {
    const Share share = claim();
    // Workers wake each other, so that the caller pays for waking only one.
    if (has_work()) has_room_.notify_one();
    Slot& slot = ring_[share.number % depth];
    const auto unlocked = [&](const auto& action) {
      if (slot.error) return;
      lock.unlock();
      const std::exception_ptr error = error_from(action);
      lock.lock();
      if (!slot.error) slot.error = error;
    };
    unlocked([&] {
      for (Index row = share.first; row < share.first + share.count; ++row)
        maker_->fill(slot.batch, row, dataset_.indices[share.number * batch_size_ + row], sample);
    });
    slot.rows_left -= share.count;
    if (slot.rows_left > 0) continue;
    unlocked([&] { maker_->finish(slot.batch, share.number); });
    slot.ready = true;
    has_batch_.notify_one();
  }
}

}  // namespace lamina
