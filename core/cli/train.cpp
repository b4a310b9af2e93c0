#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/progress_bar.hpp"
#include "cli/text.hpp"

namespace lamina::cli {
namespace {

std::string epoch_title(Index epoch, Index epochs) { return fmt::format("epoch {}/{}", epoch, epochs); }

void run(Invocation& call) {
  const Recipe recipe = call.recipe();
  Runner runner(recipe, call.registry(), call.open(recipe.backends, Mode::training));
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
  };
  const TrainingResult result = train_model(runner, {.folder = call.flags().find<std::string>("out"),
                                                     .name = std::filesystem::path(call.operands()[0]).stem(),
                                                     .on_step = show_step,
                                                     .on_epoch = show_epoch});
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
          .flags = with_model_flags({{"out", "DIR", "the run's folder (runs/<config name>-<n>)"}}),
          .run = run};
}

}  // namespace lamina::cli
