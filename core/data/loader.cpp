#include "data/loader.hpp"

#include <fmt/core.h>

namespace lamina {

Loader::Loader(Dataset dataset, const DataSettings& settings, const Pass& pass)
    : dataset_(std::move(dataset)),
      preprocessing_(settings.preprocessing),
      batch_size_(pass.batch_size),
      taken_(pass.first_batch),
      filled_(pass.first_batch),
      worker_([this](const std::stop_token& stop) { work(stop); }) {}

bool Loader::next(Batch& batch) {
  {
    std::unique_lock lock(mutex_);
    if (taken_ == ceil_div(dataset_.size(), batch_size_)) return false;
    changed_.wait(lock, [this] { return taken_ < filled_ || error_; });
    if (taken_ == filled_) std::rethrow_exception(error_);
    std::swap(batch, ring_[taken_++ % depth]);
  }
  changed_.notify_one();
  return true;
}

const Batch* Loader::upcoming() {
  const std::scoped_lock lock(mutex_);
  return taken_ < filled_ ? &ring_[taken_ % depth] : nullptr;
}

void Loader::work(const std::stop_token& stop) {
  std::span<const Index> rest = dataset_.indices;
  rest = rest.subspan(std::min(dataset_.size(), filled_ * batch_size_));
  while (!rest.empty()) {
    const Index count = std::min<Index>(batch_size_, std::ssize(rest));
    std::exception_ptr error;
    try {
      fill(rest.first(count), ring_[filled_ % depth]);
    } catch (...) {
      error = std::current_exception();
    }
    rest = rest.subspan(count);

    std::unique_lock lock(mutex_);
    error_ = error;
    if (!error) ++filled_;
    changed_.notify_one();
    if (error || !changed_.wait(lock, stop, [this] { return filled_ < taken_ + depth; })) return;
  }
}

void Loader::fill(std::span<const Index> indices, Batch& batch) const {
  const SampleForm& form = dataset_.form;
  const Index count = std::ssize(indices);
  const auto shapes = Batch::input_shapes(form, count);
  if (batch.shapes() != shapes) batch = {{HostTensor::zeros(shapes[0])}, Batch::zero_targets(form, count)};

  const Index input_size = element_count(form.input);
  Sample sample;
  for (Index row = 0; row < count; ++row) {
    dataset_.source->read(indices[row], sample);
    if (sample.input.shape != form.input || sample.target.size() != form.target.size) {
      throw Error(Fault::data, fmt::format("the data source gave sample {} in a shape other than the model's",
                                           indices[row]));
    }
    preprocessing_.normalize(sample.input, batch.inputs[0].values().subspan(row * input_size, input_size));
    for (Index i = 0; i < form.target.size; ++i) {
      batch.targets.set(row * form.target.size + i, sample.target.at(i));
    }
  }
}

}  // namespace lamina
