#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/progress_bar.hpp"
#include "cli/text.hpp"
#include "config/keys.hpp"
#include "train/distributed/agreement.hpp"
#include "train/fitting.hpp"
#include "train/prediction_tiles.hpp"
#include "train/run_folder.hpp"

namespace lamina::cli {
namespace {

bool has_data(const Recipe& recipe) { return recipe.data.train || recipe.data.val; }

/// The data comes from `--data`, or from the config, or from the run that left the model file.
Recipe recipe_with_data(Invocation& call) {
  ModelSource source = call.trained_source();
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
    throw Error(
        Fault::usage,
        model.string() + ": there is no labelled data to score it on; give --data a folder or a config");
  }
  return recipe;
}

/// Another tenth of the same data would hold samples that the model was trained on.
void check_held_out(Invocation& call, const Recipe& recipe, const Dataset& dataset) {
  const std::string original = provenance_of(recipe.config).held_out;
  if (original.empty() || original == fingerprint(dataset)) return;
  const std::string doubt =
      "these are not the samples that training held out, so the model may have learned some of them";
  if (!call.flags().has("data")) {
    throw Error(Fault::data,
                doubt + ": the data or the seed has changed. Give samples that it has not seen with --data");
  }
  call.caution(doubt);
}

void print_classes(const Breakdown& breakdown, const Reading& reading) {
  if (breakdown.classes.empty()) return;
  constexpr Table::Align right = Table::Align::right;
  std::map<Index, std::pair<Index, Index>> rivals;  // For each class, how often it was taken for which other.
  for (const auto& [cell, count] : breakdown.confusion) {
    if (cell.first != cell.second && count > rivals[cell.first].first)
      rivals[cell.first] = {count, cell.second};
  }
  Table table({{"class"},
               {"count", right},
               {breakdown.class_metric, right},
               {breakdown.confusion.empty() ? "" : "most often taken for"}});
  for (const ClassScore& score : breakdown.classes) {
    const auto [count, rival] = rivals[score.id];
    table.add({score.name, grouped(score.samples), Metric{.value = score.value, .is_share = true}.text(),
               count == 0 ? "" : fmt::format("{} ({})", reading.class_name(rival), count)});
  }
  table.print();
}

void run(Invocation& call) {
  const Recipe recipe = call.join([&] { return recipe_with_data(call); });
  require_weights(recipe);
  Runner runner = call.runner(recipe, Mode::inference);
  call.start_trace(runner);

  ProgressBar bar(call.quiet(), "images");
  const Dataset dataset = open_validation_set(recipe, call.registry(), bar.for_reading());
  for (const std::string& note : dataset.notes) call.caution(note);
  if (!recipe.data.val) check_held_out(call, recipe, dataset);
  if (runner.team().size() > 1) {
    require_agreement(runner.team(), {{"the samples", fingerprint(dataset)}}, Fault::data);
    runner.plan({Purpose::predict, sample_shapes(recipe)});
    runner.states().require_same_start();
  }
  const auto workloads = [&](Index batch) { return scoring_workloads(dataset, batch, runner.seat()); };
  const Evaluation evaluation = advising(runner, {recipe.train.batch, workloads, "use --batch "}, [&] {
    return evaluate_model(runner, dataset, [&](const Progress& progress) { bar.update("eval", progress); });
  });
  bar.clear();
  if (!call.leads()) return;
  const bool per_class = call.flags().has("per-class");
  if (call.json()) {
    print_json(evaluation, per_class);
  } else {
    if (per_class) print_classes(evaluation.breakdown, {.classes = dataset.classes});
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
          .flags = with_model_flags(with_picture_flags(
              {{"data", "PATH",
                "class folders, a YOLO data.yaml, pictures to restore, IDX or CIFAR files, or a config"},
               {"batch", "N", "samples in a batch (train.batch)"},
               {"per-class", nullptr, "also give each class's score and its mix-ups"}})),
          .run = run,
          .joins_ranks = true};
}

}  // namespace lamina::cli
