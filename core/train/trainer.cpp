#include "train/trainer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "train/distributed/agreement.hpp"
#include "train/distributed/share_loader.hpp"
#include "train/fitting.hpp"
#include "train/run_record.hpp"

namespace lamina {
namespace {

std::vector<Workload> run_workloads(const Datasets& data, const TrainSettings& settings, Index batch,
                                    const Seat& seat) {
  std::vector<Workload> all = pass_workloads(Purpose::train, data.train, batch);
  if (settings.accumulate > 1 && data.train.size() > batch)
    all.push_back({Purpose::accumulate, all[0].batch});
  std::ranges::move(scoring_workloads(data.validation, batch, seat), std::back_inserter(all));
  return all;
}

/// Blames the batch size if the model can take the full batches but not the short last one.
void compile_plans(Runner& runner, Purpose purpose, const Dataset& dataset, Index batch) {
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

std::string loading_note(const LoadedWeights& loaded) {
  std::string note = fmt::format("loaded {} tensors from {}", loaded.tensors, loaded.file.string());
  if (loaded.fresh.empty()) return note;
  return note +=
         fmt::format("; starting anew, for another number of classes: {}", fmt::join(loaded.fresh, ", "));
}

void describe_start(Runner& runner, const Datasets& data, const TrainingOptions& options) {
  const Index classes = data.train.form.target.classes;
  options.on_note(fmt::format("{} samples for training and {} for validation{}", data.train.size(),
                              data.validation.size(),
                              classes > 0 ? fmt::format(", of {} classes", classes) : ""));
  const auto& loaded = runner.states().loaded();
  if (!loaded) return;
  options.on_note(loading_note(*loaded));
  const std::vector<std::string> learned = provenance_of(runner.recipe().config).classes;
  if (loaded->fresh.empty() && !learned.empty() && !data.train.classes.empty() &&
      learned != data.train.classes) {
    options.on_warning(
        "the stored head is kept, as it has as many classes, but it learned other names or another order");
  }
}

/// A new run's state, or the checkpoint's once it is known to suit the data.
RunState opening_state(Runner& runner, const Datasets& data, TrainingOptions& options) {
  RunState state{.data = fmt::format("{} / {}", fingerprint(data.train), fingerprint(data.validation))};
  for (const Target& target : runner.targets())
    state.devices.push_back(fmt::format("{}: {}", target.name, target.device->description()));
  state.ranks = runner.team().size();
  require_agreement(runner.team(), {{"the samples", state.data}}, Fault::data);
  if (!options.checkpoint) return state;

  auto& [file, saved, tensors] = *options.checkpoint;
  if (saved.data != state.data) {
    throw Error(Fault::data, fmt::format("{}: the samples are not those that the run had; put them back, or "
                                         "start a new run from it with --weights",
                                         file.string()));
  }
  const Index steps = Timeline(runner.recipe().train, data.train.size()).steps();
  if (saved.step > steps) {
    runner.recipe().fail(
        {"train"},
        fmt::format("the run has taken {} steps already, and this config asks for {}", saved.step, steps));
  }
  options.on_note(
      saved.validated_step == steps
          ? fmt::format("{} is finished already", file.parent_path().string())
          : fmt::format("resuming {} at step {} of {}", file.parent_path().string(), saved.step, steps));
  if (saved.devices != state.devices) {
    options.on_note(
        fmt::format("the run was on {}, so its last bits may differ from those that it would have had there",
                    fmt::join(saved.devices, " and ")));
  }
  if (saved.ranks != state.ranks)
    options.on_note(fmt::format("the number of ranks was {}, and is now {}", saved.ranks, state.ranks));
  runner.states().restore(std::move(tensors), file, saved.ranks);
  runner.lazy_pace() = saved.lazy;
  saved.devices = state.devices;
  saved.ranks = state.ranks;
  return std::move(saved);
}

/// What the ranks tell each other after a step, so that all log the same, and save and stop at the same step.
struct StepNews {
  double loss = 0;
  bool stops = false;
  bool saves = false;

  void operator+=(const StepNews& other) {
    *this = {loss + other.loss, stops || other.stops, saves || other.saves};
  }
};

class Trainer {
 public:
  Trainer(Runner& runner, const Datasets& data, RunFolder& folder, RunState state,
          const TrainingOptions& options)
      : runner_(runner),
        recipe_(runner.recipe()),
        options_(options),
        data_(data),
        folder_(folder),
        record_(runner, data, folder, std::move(state), options.choices),
        timeline_(record_.timeline()),
        state_(record_.state()) {}

  TrainingResult run() {
    const Stopwatch watch;
    EpochResult result{.epoch = timeline_.epochs(), .epochs = timeline_.epochs()};
    if (state_.validated_step == timeline_.steps())
      result.validation = evaluate_model(runner_, data_.validation);
    while (state_.validated_step < timeline_.steps()) {
      result = run_epoch(timeline_.epoch_of(state_.validated_step));
      if (options_.on_epoch) options_.on_epoch(result);
    }
    return {.folder = folder_.path(), .steps = state_.step, .seconds = watch.seconds(), .last_epoch = result};
  }

 private:
  EpochResult run_epoch(Index epoch) {
    EpochResult result{.epoch = epoch, .epochs = timeline_.epochs()};
    if (const Index steps = timeline_.end_step(epoch) - state_.step; steps > 0) {
      const CostMeter meter(runner_.team());
      result.images_per_second = take_steps(epoch);
      result.shared_step = meter.per_step(steps);
    }
    result.train_loss = state_.epoch_loss.mean();
    record_.reconcile();
    result.validation = evaluate_model(runner_, data_.validation, [this](const Progress& /*progress*/) {
      if (runner_.team().total(StepNews{.stops = options_.must_stop()}).stops) stop();
    });
    record_.add_validation(result.validation, result.shared_step);
    since_checkpoint_ = {};
    return result;
  }

  /// Returns their samples a second.
  double take_steps(Index epoch) {
    const Stopwatch watch;
    const TrainSettings& settings = recipe_.train;
    const Index first_batch = (state_.step - timeline_.first_step(epoch)) * settings.accumulate;
    ShareLoader loader(settings.shuffle ? shuffled(data_.train, recipe_.seed, epoch) : data_.train,
                       recipe_.data, {settings.batch, epoch, recipe_.seed, first_batch}, runner_.seat());
    const Index start = timeline_.samples_before(state_.step);
    double rate = 0;
    while (state_.step < timeline_.end_step(epoch)) {
      MeanLoss loss = take_step(loader);
      const StepNews news = runner_.team().total(StepNews{
          loss.total, options_.must_stop(), since_checkpoint_.seconds() >= settings.checkpoint_seconds});
      loss.total = news.loss;
      record_.add_step(loss);
      if (news.stops) stop();
      if (news.saves) {
        record_.save_checkpoint();
        since_checkpoint_ = {};
      }
      const Index done = timeline_.samples_before(state_.step);
      rate = static_cast<double>(done - start) / watch.seconds();
      if (options_.on_step) {
        options_.on_step(epoch, timeline_.epochs(),
                         {done, timeline_.samples_before(timeline_.steps()), state_.epoch_loss.mean(), rate});
      }
    }
    return rate;
  }

  /// The total that it returns is this rank's part.
  MeanLoss take_step(ShareLoader& loader) {
    const Index samples = timeline_.samples_in(state_.step);
    StepPart part{.step = state_.step, .learning_rate = record_.learning_rate(state_.step)};
    MeanLoss loss;
    for (; loss.samples < samples && loader.next(batch_); ++part.place) {
      const Index size = std::min(recipe_.train.batch, samples - loss.samples);
      const bool ends_step = loss.samples + size == samples;
      const bool ends_run = ends_step && part.step + 1 == timeline_.steps();
      part.purpose = ends_step ? Purpose::train : Purpose::accumulate;
      part.samples = size;
      part.share = static_cast<double>(size) / static_cast<double>(samples);
      loss.add(runner_.train(batch_, part, [&] { return ends_run ? nullptr : loader.upcoming(); }), size);
    }
    return loss;
  }

  [[noreturn]] void stop() {
    record_.save_checkpoint();
    throw Error(Fault::other, fmt::format("stopped at step {} of {}; to go on: lamina train {} --resume",
                                          state_.step, timeline_.steps(), folder_.path().string()));
  }

  Runner& runner_;
  const Recipe& recipe_;
  const TrainingOptions& options_;
  const Datasets& data_;
  const RunFolder& folder_;
  RunRecord record_;
  const Timeline& timeline_;
  const RunState& state_;
  Batch batch_;
  Stopwatch since_checkpoint_;
};

}  // namespace

TrainingResult train_model(Runner& runner, RunFolder& folder, TrainingOptions options) {
  const TrainSettings& settings = runner.recipe().train;
  const Datasets data = open_datasets(runner.recipe(), runner.registry(), options.on_reading);
  for (const Dataset* set : {&data.train, &data.validation})
    std::ranges::for_each(set->notes, options.on_warning);
  RunState state = opening_state(runner, data, options);
  // Validation then fits in the memory that a training step needs anyway.
  runner.forgo_hoisting();
  const auto workloads = [&](Index batch) { return run_workloads(data, settings, batch, runner.seat()); };
  return advising(runner, {settings.batch, workloads, "set train.batch="}, [&] {
    compile_plans(runner, Purpose::train, data.train, settings.batch);
    compile_plans(runner, Purpose::score, own_run(data.validation, runner.seat()),
                  runner.seat().most_rows(settings.batch));
    runner.reserve(workloads(settings.batch));
    runner.states().require_same_start();
    describe_start(runner, data, options);
    return Trainer(runner, data, folder, std::move(state), options).run();
  });
}

}  // namespace lamina
