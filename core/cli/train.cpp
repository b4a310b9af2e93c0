#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/progress_bar.hpp"
#include "cli/stop_signals.hpp"
#include "cli/text.hpp"
#include "train/run_log.hpp"

namespace lamina::cli {
namespace {

std::string epoch_title(Index epoch, Index epochs) { return fmt::format("epoch {}/{}", epoch, epochs); }

/// To resume, a run's folder and its checkpoint stand for its config.yaml.
std::filesystem::path choose_config(Invocation& call) {
  std::filesystem::path named = call.operands()[0];
  if (!call.flags().has("resume")) return named;
  if (is_directory(named)) return named / RunFolder::config_name;
  return named.filename() == RunFolder::last_name ? named.replace_filename(RunFolder::config_name) : named;
}

/// A run's own config.yaml resumes the folder that it lies in.
RunFolder choose_folder(Invocation& call, const std::filesystem::path& config) {
  const auto use = call.flags().has("resume") ? RunFolder::Use::resume : RunFolder::Use::start;
  if (const auto out = call.flags().find<std::string>("out")) return RunFolder(*out, use);
  const std::filesystem::path beside = config.has_parent_path() ? config.parent_path() : ".";
  const bool is_a_runs = exists(beside / RunLog::events_name) || exists(beside / RunFolder::last_name);
  if (use == RunFolder::Use::resume && config.filename() == RunFolder::config_name && is_a_runs)
    return RunFolder(beside, use);
  return RunFolder::numbered(config.stem(), use);
}

std::optional<Checkpoint> resume(Invocation& call, const RunFolder& folder, const Recipe& recipe) {
  std::optional<Checkpoint> checkpoint = folder.checkpoint(call.registry());
  if (!checkpoint) {
    if (call.flags().has("resume"))
      call.note(folder.path().string() + " has no checkpoint yet; starting from step 0");
    return {};
  }
  const std::string advice = fmt::format("To go on as before, undo that; the run's own config is {}",
                                         (folder.path() / RunFolder::config_name).string());
  for (const std::string& change : check_changes(checkpoint->state.settings, recipe.config, advice))
    call.note(change);
  Choices& choices = *call.choices() = checkpoint->state.choices;
  // What suited a rank's share of its host and of the batch no longer does.
  if (checkpoint->state.ranks != call.team().size())
    std::erase_if(choices, [](const auto& choice) { return choice.first != "precision"; });
  return checkpoint;
}

void run(Invocation& call) {
  const std::filesystem::path config = choose_config(call);
  const Recipe recipe = call.join([&] { return read_recipe(call.source(config), call.registry()); });
  RunFolder folder = RunFolder::shared(call.team(), [&] { return choose_folder(call, config); });
  std::optional<Checkpoint> checkpoint = resume(call, folder, recipe);
  Runner runner = call.runner(recipe, Mode::training);
  call.start_trace(runner);

  ProgressBar bar(call.quiet(), "images");
  const auto show_step = [&](Index epoch, Index epochs, const Progress& progress) {
    bar.update(epoch_title(epoch, epochs), progress);
  };
  const auto show_epoch = [&](const EpochResult& epoch) {
    bar.clear();
    call.note(fmt::format("{}: loss {:#.4g}  {:.0f} images/s; validation: {}",
                          epoch_title(epoch.epoch, epoch.epochs), epoch.train_loss, epoch.images_per_second,
                          metrics_text(epoch.validation.metrics)));
    if (epoch.shared_step) call.note(shared_step_text(*epoch.shared_step));
  };
  const TrainingResult result =
      train_model(runner, folder,
                  {.checkpoint = std::move(checkpoint),
                   .choices = call.choices(),
                   .on_note = [&](const std::string& note) { call.note(note); },
                   .on_warning = [&](const std::string& warning) { call.caution(warning); },
                   .on_reading = bar.for_reading(),
                   .must_stop = stop_was_signalled,
                   .on_step = show_step,
                   .on_epoch = show_epoch});
  if (!call.leads()) return;
  if (call.json()) {
    print_json(result);
  } else {
    const Evaluation& validation = result.last_epoch.validation;
    fmt::print("Trained for {} steps in {}; the run is in {}\n{} validation samples: {}\n",
               grouped(result.steps), clock_text(result.seconds), printable(result.folder.string()),
               grouped(validation.samples), metrics_text(validation.metrics));
  }
  call.write_trace(runner);
}

}  // namespace

Command train_command() {
  return {.name = "train",
          .operands = {"CONFIG"},
          .summary = "Trains a model, and validates and saves it after each epoch.",
          .example = "lamina train configs/fashion-mnist.yaml --out runs/first train.epochs=1",
          .flags = with_model_flags(
              {{"out", "DIR", "the run's folder (runs/<config name>-<n>)"},
               {"resume", nullptr, "go on from the checkpoint in DIR, or in the newest such folder"}}),
          .run = run,
          .joins_ranks = true};
}

}  // namespace lamina::cli
