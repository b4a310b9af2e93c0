#include "train/predictor.hpp"

#include <fmt/core.h>

#include "graph/require.hpp"
#include "train/fitting.hpp"

namespace lamina {
namespace {

/// For errors that do not name the input themselves.
template <class Action>
void naming(const std::string& input, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.fault() != Fault::data) throw;
    throw Error(Fault::data, fmt::format("{}: {}", input, error.what()));
  }
}

}  // namespace

Predictor::Predictor(Runner& runner, Index top, std::optional<Index> tile, Note on_note)
    : runner_(runner),
      recipe_(runner.recipe()),
      reading_(recipe_.reading()),
      tile_(tile),
      on_note_(std::move(on_note)) {
  reading_.top = top;
}

void Predictor::sample_on_device() {
  require(!restores() && recipe_.description.inputs.size() == 1,
          "a device samples only for a model that has one input, and that does not restore pictures");
  sampling_.emplace(recipe_.data.preprocessing);
}

void Predictor::expect_pictures() {
  if (tiler_ || !restores()) return;
  if (tiler_.emplace(recipe_, runner_.registry(), tile_).sees_whole_tiles() && on_note_)
    on_note_("the model pools over its whole input, so seams may show between tiles; see --tile");
}

Predictor::Job Predictor::read(const InputFiles& files) const {
  Job job{.name = files[0], .is_tensor = is_tensor_file(files[0])};
  if (!job.is_tensor && tiler_) {
    job.to_restore = tiler_->read(files[0]);
  } else if (!job.is_tensor && sampling_) {
    const DeviceSampling& sampling = *sampling_;
    Image image = read_image(files[0]);
    naming(job.name, [&] { sampling.add(std::move(image), job.batch); });
  } else {
    job.batch = read_inputs(recipe_, files);
  }
  return job;
}

Predictor::Job Predictor::take(Image image) const {
  Job job{.name = "the picture"};
  if (tiler_) {
    job.to_restore = tiler_->take(std::move(image));
  } else {
    add_picture(recipe_, recipe_.data.preprocessing.take(std::move(image)), job.batch);
  }
  return job;
}

void Predictor::infer(Job& job) {
  if (job.to_restore && tiler_) {
    const Tiler& tiler = *tiler_;
    const Image input = std::move(*job.to_restore);
    naming(job.name, [&] { job.samples.emplace_back(tiler.restore(runner_, input)); });
    job.is_readable = true;
    return;
  }
  if (sampling_ && !job.is_tensor) {
    job.outputs = runner_.predict(job.batch);
    // Tasks read the size of the input, which only the device has seen.
    job.batch.inputs[0] = {.shape = sampling_->input_shape(job.batch.inputs[0].shape)};
  } else {
    const BatchChoice choice = batch_choice({Purpose::predict, job.batch.shapes()},
                                            fmt::format("split {} into batches of ", job.name));
    job.outputs = advising(runner_, choice, [&] { return runner_.predict(job.batch); });
  }
  Signature model{job.batch.inputs[0].shape};
  for (const HostTensor& output : job.outputs) model.outputs.push_back(output.shape);
  const bool needs_task = recipe_.names_objective && !job.is_tensor;
  job.is_readable = needs_task || !recipe_.task->objection(model);
  if (job.is_readable) check_task(recipe_, model);
}

void Predictor::interpret(Job& job) const {
  naming(job.name, [&] { require_finite(job.outputs); });
  if (!job.is_readable || !job.samples.empty()) return;
  for (Index sample = 0; sample < job.batch.size(); ++sample)
    job.samples.push_back(recipe_.task->predict(job.outputs, job.batch, sample, reading_));
}

}  // namespace lamina
