#include "train/evaluation.hpp"

#include "data/loader.hpp"
#include "train/prediction_tiles.hpp"

namespace lamina {

Evaluation evaluate_model(Runner& runner, const Dataset& dataset,
                          const std::function<void(const Progress&)>& on_batch) {
  const Recipe& recipe = runner.recipe();
  const std::unique_ptr<Scorer> scorer =
      recipe.task->make_scorer({&recipe.data.preprocessing, dataset.classes});
  Loader loader(dataset, recipe.data, {recipe.train.batch});
  std::optional<Tiler> tiler;
  if (dataset.whole_pictures) tiler.emplace(recipe, runner.registry());
  MeanLoss loss;
  const auto mean = [&] { return recipe.train.loss ? std::optional(loss.mean()) : std::nullopt; };
  for (Batch batch; loader.next(batch);) {
    const Runner::Scored scored =
        tiler ? tiler->score(runner, batch) : runner.score(batch, [&] { return loader.upcoming(); });
    scorer->add(scored.outputs, batch);
    loss.add(scored.loss.value_or(0), batch.size(), scored.weight);
    if (on_batch) on_batch({loss.samples, dataset.size(), mean()});
  }
  Evaluation evaluation{loss.samples, scorer->metrics(), scorer->merit(), scorer->breakdown()};
  if (const auto value = mean()) evaluation.metrics.insert(evaluation.metrics.begin(), {loss_name, *value});
  return evaluation;
}

}  // namespace lamina
