#include "train/evaluation.hpp"

#include "train/distributed/share_loader.hpp"
#include "train/prediction_tiles.hpp"

namespace lamina {

std::vector<Workload> scoring_workloads(const Dataset& dataset, Index batch, const Seat& seat) {
  return pass_workloads(Purpose::score, own_run(dataset, seat), seat.most_rows(batch));
}

Evaluation evaluate_model(Runner& runner, const Dataset& dataset,
                          const std::function<void(const Progress&)>& on_batch) {
  const Recipe& recipe = runner.recipe();
  const std::unique_ptr<Scorer> scorer =
      recipe.task->make_scorer({&recipe.data.preprocessing, dataset.classes});
  const Seat& seat = runner.seat();
  const Index batch_size = dataset.batch_size(seat.most_rows(recipe.train.batch));
  Loader loader(own_run(dataset, seat), recipe.data, {batch_size});
  std::optional<Tiler> tiler;
  if (dataset.whole_pictures) tiler.emplace(recipe, runner.registry());
  MeanLoss own;
  MeanLoss loss;
  const auto mean = [&] { return recipe.train.loss ? std::optional(loss.mean()) : std::nullopt; };
  // A rank that has run out of samples stays for each round, so that all hear of progress together.
  for (Batch batch; loss.samples < dataset.size();) {
    if (loader.next(batch)) {
      const Runner::Scored scored =
          tiler ? tiler->score(runner, batch) : runner.score(batch, [&] { return loader.upcoming(); });
      scorer->add(scored.outputs, batch);
      own.add(scored.loss.value_or(0), batch.size(), scored.weight);
    }
    loss = runner.team().total(own);
    if (on_batch) on_batch({loss.samples, dataset.size(), mean()});
  }
  scorer->merge(runner.team());
  Evaluation evaluation{loss.samples, scorer->metrics(), scorer->merit(), scorer->breakdown()};
  if (const auto value = mean()) evaluation.metrics.insert(evaluation.metrics.begin(), {loss_name, *value});
  return evaluation;
}

}  // namespace lamina
