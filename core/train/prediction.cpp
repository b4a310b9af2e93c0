#include "train/prediction.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include <fmt/format.h>

#include "data/picture_files.hpp"
#include "formats/files.hpp"
#include "train/fitting.hpp"
#include "train/prediction_tiles.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

/// One input on its way through the three stages.
struct Job {
  Batch batch;
  std::optional<Image> to_restore;  ///< In the place of a batch.
  bool is_readable = false;         ///< Whether the task can read the outputs.
  FilePrediction result;
};

/// For errors that do not name the file themselves.
template <class Action>
void naming(const fs::path& file, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.fault() != Fault::data) throw;
    throw Error(Fault::data, fmt::format("{}: {}", file.string(), error.what()));
  }
}

class Pipeline {
 public:
  Pipeline(Runner& runner, std::span<const InputFiles> inputs, const PredictionOptions& options)
      : runner_(runner),
        recipe_(runner.recipe()),
        inputs_(inputs),
        options_(options),
        reading_(recipe_.reading()) {
    reading_.top = options.top;
    if (options.out) names_.emplace(*options.out, inputs);
    const auto is_picture = [](const InputFiles& files) { return !is_tensor_file(files[0]); };
    if (!recipe_.task->takes_any_size() || std::ranges::none_of(inputs, is_picture)) return;
    if (tiler_.emplace(recipe_, runner.registry(), options.tile).sees_whole_tiles() && options.on_note)
      options.on_note("the model pools over its whole input, so seams may show between tiles; see --tile");
  }

  void run() {
    const std::size_t depth = recipe_.data.loading.background_threads() + 1;
    std::deque<std::future<Job>> coming;
    std::deque<std::future<FilePrediction>> going;
    const auto report_down_to = [&](std::size_t left) {
      for (; going.size() > left; going.pop_front()) report(going.front());
    };
    for (auto next = inputs_.begin(); next != inputs_.end() || !coming.empty(); coming.pop_front()) {
      for (; next != inputs_.end() && coming.size() < depth; ++next)
        coming.push_back(std::async(std::launch::async, &Pipeline::read, this, std::cref(*next)));
      going.push_back(advance(coming.front()));
      report_down_to(depth);
    }
    report_down_to(0);
    if (faults_.empty()) return;
    throw Error(Fault::data, fmt::format("{} of {} inputs could not be used:\n  {}", faults_.size(),
                                         inputs_.size(), fmt::join(faults_, "\n  ")));
  }

 private:
  [[nodiscard]] Job read(const InputFiles& files) const {
    if (tiler_ && !is_tensor_file(files[0]))
      return {.to_restore = tiler_->read(files[0]), .result = {files[0]}};
    return {.batch = read_inputs(recipe_, files), .result = {files[0]}};
  }

  /// Runs the model, and starts the last stage. An input's fault keeps its place among the results.
  std::future<FilePrediction> advance(std::future<Job>& coming) {
    try {
      Job job = coming.get();
      infer(job);
      name_output(job);
      return std::async(std::launch::async, &Pipeline::finish, this, std::move(job));
    } catch (const Error& error) {
      if (error.fault() != Fault::data) throw;
      std::promise<FilePrediction> failure;
      failure.set_exception(std::current_exception());
      return failure.get_future();
    }
  }

  void infer(Job& job) {
    FilePrediction& result = job.result;
    if (tiler_ && job.to_restore) {
      const Tiler& tiler = *tiler_;
      const Image input = std::move(*job.to_restore);
      naming(result.input, [&] { result.samples.emplace_back(tiler.restore(runner_, input)); });
      job.is_readable = true;
      return;
    }
    const BatchChoice choice = batch_choice({Purpose::predict, job.batch.shapes()},
                                            fmt::format("split {} into batches of ", result.input.string()));
    result.outputs = advising(runner_, choice, [&] { return runner_.predict(job.batch); });
    Signature model{job.batch.inputs[0].shape};
    for (const HostTensor& output : result.outputs) model.outputs.push_back(output.shape);
    const bool needs_task = recipe_.names_objective && !is_tensor_file(result.input);
    job.is_readable = needs_task || !recipe_.task->objection(model);
    if (job.is_readable) check_task(recipe_, model);
  }

  void name_output(Job& job) {
    if (!names_ || !options_.out) return;
    const fs::path& input = job.result.input;
    if (is_tensor_file(input)) {
      job.result.written = *options_.out;
    } else if (!job.is_readable) {
      job.result.written = inputs_.size() == 1 ? *options_.out : names_->take(input, "");
    } else if (recipe_.task->illustrates()) {
      // What was restored must not lose its detail again.
      const bool may_be_lossy = !tiler_ && is_named_like_jpeg(input);
      job.result.written = names_->take(input, may_be_lossy ? input.extension().string() : ".png");
    }
  }

  [[nodiscard]] FilePrediction finish(Job job) const {
    FilePrediction& result = job.result;
    const bool draws = job.is_readable && !is_tensor_file(result.input);
    if (!result.written.empty() && !draws) write_outputs(result.written, result.outputs);
    naming(result.input, [&] { require_finite(result.outputs); });
    if (job.is_readable && result.samples.empty()) {
      for (Index sample = 0; sample < job.batch.size(); ++sample)
        result.samples.push_back(recipe_.task->predict(result.outputs, job.batch, sample, reading_));
    }
    if (!result.written.empty() && draws) {
      // The model's copy may have been decoded at a fraction of the size.
      Image picture = read_image(result.input);
      picture =
          tiler_ ? recipe_.data.preprocessing.view(std::move(picture)) : with_channels(std::move(picture), 3);
      make_folder(result.written.parent_path());
      write_image(result.written, recipe_.task->illustrate(std::move(picture), result.samples[0]));
    }
    return std::move(result);
  }

  void report(std::future<FilePrediction>& going) {
    try {
      options_.on_result(going.get());
    } catch (const Error& error) {
      if (error.fault() != Fault::data || inputs_.size() == 1) throw;
      faults_.emplace_back(error.what());
    }
  }

  Runner& runner_;
  const Recipe& recipe_;
  std::span<const InputFiles> inputs_;
  const PredictionOptions& options_;
  Reading reading_;
  std::optional<OutputNames> names_;
  std::optional<Tiler> tiler_;
  std::vector<std::string> faults_;
};

}  // namespace

void predict_files(Runner& runner, std::span<const InputFiles> inputs, const PredictionOptions& options) {
  Pipeline(runner, inputs, options).run();
}

}  // namespace lamina
