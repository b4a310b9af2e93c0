#include "train/trainer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "config/keys.hpp"
#include "data/loader.hpp"
#include "train/fitting.hpp"
#include "train/run_folder.hpp"

namespace lamina {
namespace {

/// How long a run is. One that is given in steps may end within an epoch.
struct Length {
  Index steps = 0;
  Index epochs = 0;
  Index samples = 0;
};

Length run_length(const TrainSettings& settings, Index samples) {
  const Index per_epoch = ceil_div(samples, settings.batch);
  const Index steps = settings.steps.value_or(settings.epochs * per_epoch);
  return {.steps = steps,
          .epochs = ceil_div(steps, per_epoch),
          .samples = steps / per_epoch * samples + steps % per_epoch * settings.batch};
}

/// Blames the batch size if the model can take the full batches but not the short last one.
void compile_plans(Runner& runner, Purpose purpose, const Dataset& dataset) {
  const Index batch = runner.recipe().train.batch;
  for (const Workload& workload : pass_workloads(purpose, dataset, batch)) {
    try {
      runner.plan(workload);
    } catch (const Error& error) {
      if (error.fault() != Fault::usage || workload.size() == std::min(batch, dataset.size())) throw;
      throw Error(
          Fault::usage,
          fmt::format("{}\n{} samples in batches of {} leave a last batch of {}; choose another train.batch",
                      error.what(), dataset.size(), batch, workload.size()));
    }
  }
}

class Trainer {
 public:
  Trainer(Runner& runner, const Datasets& data, const TrainingOptions& options)
      : runner_(runner),
        recipe_(runner.recipe()),
        options_(options),
        data_(data),
        length_(run_length(recipe_.train, data_.train.size())) {}

  TrainingResult run() {
    const Stopwatch watch;
    EpochResult result;
    while (epoch_ < length_.epochs) {
      ++epoch_;
      result = run_epoch();
      if (options_.on_epoch) options_.on_epoch(result);
    }
    return {.folder = folder().path(), .steps = step_, .seconds = watch.seconds(), .last_epoch = result};
  }

 private:
  /// It is made after the first step, so that a run which its devices cannot take leaves nothing behind.
  RunFolder& folder() {
    if (!folder_) {
      folder_ = std::make_unique<RunFolder>(
          options_.folder ? *options_.folder : RunFolder::make_numbered(options_.name), recipe_.config,
          recipe_.task->make_scorer(recipe_.reading())->metrics());
    }
    return *folder_;
  }

  EpochResult run_epoch() {
    const MeanLoss loss = take_steps();

    const ModelFile model = snapshot();
    const Evaluation validation = evaluate_model(runner_, data_.validation);
    if (!std::isfinite(validation.metrics[0].value)) diverged("the validation loss");
    folder().save(model, !best_merit_ || validation.merit > *best_merit_);
    best_merit_ = std::max(best_merit_.value_or(validation.merit), validation.merit);
    folder().log({epoch_, step_, learning_rate_, loss.mean(), validation.metrics});
    return {.epoch = epoch_,
            .epochs = length_.epochs,
            .train_loss = loss.mean(),
            .images_per_second = rate_,
            .validation = validation};
  }

  MeanLoss take_steps() {
    const Stopwatch watch;
    const TrainSettings& settings = recipe_.train;
    Loader loader(settings.shuffle ? shuffled(data_.train, recipe_.seed, epoch_) : data_.train, recipe_.data,
                  {settings.batch, epoch_, recipe_.seed});
    const NextBatch upcoming = [&] { return step_ + 1 < length_.steps ? loader.upcoming() : nullptr; };
    MeanLoss epoch_loss;
    for (Batch batch; step_ < length_.steps && loader.next(batch);) {
      learning_rate_ = settings.learning_rate * settings.schedule.factor(step_, length_.steps);
      const double loss = runner_.train(batch, {step_, learning_rate_}, upcoming);
      RunFolder& files = folder();
      ++step_;
      samples_ += batch.size();
      if (!std::isfinite(loss)) {
        // The first loss comes before any update, so no rate can be to blame for it.
        step_ == 1 ? diverged("the loss", "Check the starting weights, and that the outputs suit the loss")
                   : diverged("the loss");
      }

      epoch_loss.add(loss, batch.size());
      rate_ = static_cast<double>(epoch_loss.samples()) / watch.seconds();
      if (settings.log_every && step_ % *settings.log_every == 0) {
        files.log({epoch_, step_, learning_rate_, loss});
      }
      if (options_.on_step) {
        options_.on_step(epoch_, length_.epochs, {samples_, length_.samples, epoch_loss.mean(), rate_});
      }
    }
    return epoch_loss;
  }

  [[nodiscard]] ModelFile snapshot() const {
    ModelFile model{.description = recipe_.description,
                    .task = recipe_.config.find("task") != nullptr ? *recipe_.config.find("task")
                                                                   : Setting::string(recipe_.task_name),
                    .loss = get_key(recipe_.config, {"train", "loss"}),
                    .preprocessing = recipe_.data.preprocessing.setting(),
                    .classes = data_.train.classes,
                    .tensors = runner_.weights()};
    for (const auto& [name, tensor] : model.tensors) {
      if (!std::ranges::all_of(tensor.values(), [](float value) { return std::isfinite(value); }))
        diverged(name);
    }
    return model;
  }

  [[noreturn]] void diverged(const std::string& what,
                             const char* advice = "Try a lower train.optimizer.lr") const {
    const std::string kept =
        best_merit_ ? fmt::format("{} keeps the weights of epoch {}", folder_->path().string(), epoch_ - 1)
                    : "no weights were saved";
    throw Error(Fault::diverged, fmt::format("training diverged at step {}: {} is not finite; {}. {}.", step_,
                                             what, kept, advice));
  }

  Runner& runner_;
  const Recipe& recipe_;
  const TrainingOptions& options_;
  const Datasets& data_;
  Length length_;
  std::unique_ptr<RunFolder> folder_;

  Index epoch_ = 0;  ///< The one under way, from 1.
  Index step_ = 0;   ///< These two count what is done.
  Index samples_ = 0;
  double learning_rate_ = 0;
  double rate_ = 0;  ///< Samples a second in this epoch.
  std::optional<double> best_merit_;
};

}  // namespace

TrainingResult train_model(Runner& runner, const TrainingOptions& options) {
  const Datasets data = open_datasets(runner.recipe(), runner.registry());
  const auto workloads = [&](Index batch) {
    std::vector<Workload> all = pass_workloads(Purpose::train, data.train, batch);
    std::ranges::move(pass_workloads(Purpose::score, data.validation, batch), std::back_inserter(all));
    return all;
  };
  const Index batch = runner.recipe().train.batch;
  return advising(runner, {batch, workloads, "set train.batch="}, [&] {
    compile_plans(runner, Purpose::train, data.train);
    compile_plans(runner, Purpose::score, data.validation);
    runner.reserve(workloads(batch));
    return Trainer(runner, data, options).run();
  });
}

}  // namespace lamina
