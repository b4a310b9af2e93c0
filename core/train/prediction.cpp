#include "train/prediction.hpp"

#include <algorithm>
#include <deque>
#include <future>

#include <fmt/format.h>

#include "data/picture_files.hpp"
#include "formats/files.hpp"
#include "train/predictor.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

struct Job {
  Predictor::Job work;
  FilePrediction result;
};

class Pipeline {
 public:
  Pipeline(Runner& runner, std::span<const InputFiles> inputs, const PredictionOptions& options)
      : recipe_(runner.recipe()),
        inputs_(inputs),
        options_(options),
        predictor_(runner, options.top, options.tile, options.on_note) {
    if (options.samples_on_device) predictor_.sample_on_device();
    if (options.out) names_.emplace(*options.out, inputs);
    const auto is_picture = [](const InputFiles& files) { return !is_tensor_file(files[0]); };
    if (std::ranges::any_of(inputs, is_picture)) predictor_.expect_pictures();
    // A picture that is restored may take a run for each of many tiles.
    if (inputs.size() == 1 && !predictor_.restores()) runner.forgo_hoisting();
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
  [[nodiscard]] Job read(const InputFiles& files) const { return {predictor_.read(files), {files[0]}}; }

  /// Runs the model, and starts the last stage. An input's fault keeps its place among the results.
  std::future<FilePrediction> advance(std::future<Job>& coming) {
    try {
      Job job = coming.get();
      predictor_.infer(job.work);
      name_output(job);
      return std::async(std::launch::async, &Pipeline::finish, this, std::move(job));
    } catch (const Error& error) {
      if (error.fault() != Fault::data) throw;
      std::promise<FilePrediction> failure;
      failure.set_exception(std::current_exception());
      return failure.get_future();
    }
  }

  void name_output(Job& job) {
    if (!names_ || !options_.out) return;
    const fs::path& input = job.result.input;
    if (is_tensor_file(input)) {
      job.result.written = *options_.out;
    } else if (!job.work.is_readable) {
      job.result.written = inputs_.size() == 1 ? *options_.out : names_->take(input, "");
    } else if (recipe_.task->illustrates()) {
      // What was restored must not lose its detail again.
      const bool may_be_lossy = !predictor_.restores() && is_named_like_jpeg(input);
      job.result.written = names_->take(input, may_be_lossy ? input.extension().string() : ".png");
    }
  }

  [[nodiscard]] FilePrediction finish(Job job) const {
    FilePrediction& result = job.result;
    const bool draws = job.work.is_readable && !is_tensor_file(result.input);
    if (!result.written.empty() && !draws) write_outputs(result.written, job.work.outputs);
    predictor_.interpret(job.work);
    result.outputs = std::move(job.work.outputs);
    result.samples = std::move(job.work.samples);
    if (!result.written.empty() && draws) {
      // The model's copy may have been decoded at a fraction of the size.
      Image picture = read_image(result.input);
      picture = predictor_.restores() ? recipe_.data.preprocessing.view(std::move(picture))
                                      : with_channels(std::move(picture), 3);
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

  const Recipe& recipe_;
  std::span<const InputFiles> inputs_;
  const PredictionOptions& options_;
  Predictor predictor_;
  std::optional<OutputNames> names_;
  std::vector<std::string> faults_;
};

}  // namespace

void predict_files(Runner& runner, std::span<const InputFiles> inputs, const PredictionOptions& options) {
  Pipeline(runner, inputs, options).run();
}

}  // namespace lamina
