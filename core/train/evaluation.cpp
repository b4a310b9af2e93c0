#include "train/evaluation.hpp"

#include "data/loader.hpp"

namespace lamina {

Evaluation evaluate_model(Runner& runner, const Dataset& dataset,
                          const std::function<void(const Progress&)>& on_batch) {
  const Recipe& recipe = runner.recipe();
  const std::unique_ptr<Scorer> scorer =
      recipe.task->make_scorer({&recipe.data.preprocessing, dataset.classes});
  Loader loader(dataset, recipe.data, {recipe.train.batch});
  MeanLoss loss;
  const auto mean = [&] { return recipe.train.loss ? std::optional(loss.mean()) : std::nullopt; };
  for (Batch batch; loader.next(batch);) {
    const Runner::Scored scored = runner.score(batch, [&] { return loader.upcoming(); });
    scorer->add(scored.outputs, batch);
    loss.add(scored.loss.value_or(0), batch.size(), scored.weight);
    if (on_batch) on_batch({loss.samples, dataset.size(), mean()});
  }
  Evaluation evaluation{loss.samples, scorer->metrics(), scorer->merit(), scorer->breakdown()};
  if (const auto value = mean()) evaluation.metrics.insert(evaluation.metrics.begin(), {loss_name, *value});
  return evaluation;
}

}  // namespace lamina
