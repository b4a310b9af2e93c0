#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/progress_bar.hpp"
#include "cli/text.hpp"
#include "config/keys.hpp"
#include "train/fitting.hpp"
#include "train/run_folder.hpp"

namespace lamina::cli {
namespace {

bool has_data(const Recipe& recipe) { return recipe.data.train || recipe.data.val; }

/// The data comes from `--data`, or from the config, or from the run that left the model file.
Recipe recipe_with_data(Invocation& call) {
  ModelSource source = call.source();
  Setting& config = source.config;
  if (const Setting* batch = call.flags().raw("batch")) set_key(config, {"train", "batch"}, *batch);

  const std::filesystem::path model = call.operands()[0];
  const std::filesystem::path run_config = model.parent_path() / RunFolder::config_name;
  if (const auto data = call.flags().find<std::string>("data")) {
    use_data(config, *data);
  } else if (is_model_file(model) && !has_data(read_recipe(source, call.registry())) &&
             std::filesystem::exists(run_config)) {
    call.note("using the data of " + run_config.string());
    use_data(config, run_config);
  }
  Recipe recipe = read_recipe(source, call.registry());
  if (!has_data(recipe)) {
    throw Error(Fault::usage, model.string() +
                                  ": there is no labelled data to score it on; give --data a folder of IDX "
                                  "files, or a config that has a data section");
  }
  return recipe;
}

void run(Invocation& call) {
  const Recipe recipe = recipe_with_data(call);
  require_weights(recipe);
  Runner runner(recipe, call.registry(), call.open(recipe.backends, Mode::inference));
  call.start_trace(runner);

  ProgressBar bar(call.quiet(), "images");
  const Dataset dataset = open_validation_set(recipe, call.registry());
  const auto workloads = [&](Index batch) { return pass_workloads(Purpose::score, dataset, batch); };
  const Evaluation evaluation = advising(runner, {recipe.train.batch, workloads, "use --batch "}, [&] {
    return evaluate_model(runner, dataset, [&](const Progress& progress) { bar.update("eval", progress); });
  });
  bar.clear();
  if (call.json()) {
    print_json(evaluation);
  } else {
    fmt::print("{} samples: {}\n", grouped(evaluation.samples), metrics_text(evaluation.metrics));
  }
  call.write_trace(runner);
}

}  // namespace

Command eval_command() {
  return {.name = "eval",
          .operands = {"MODEL"},
          .summary = "Scores a model on labelled data.",
          .example = "lamina eval runs/first/best.safetensors --data /usr/share/datasets/fashion-mnist",
          .flags = with_model_flags({{"data", "PATH", "a folder of IDX files, or a config whose data to use"},
                                     {"batch", "N", "samples in a batch (train.batch)"}}),
          .run = run};
}

}  // namespace lamina::cli
