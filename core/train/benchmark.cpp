#include "train/benchmark.hpp"

#include "data/shuffle.hpp"
#include "verify/tensors.hpp"

namespace lamina {
namespace {

/// How long to go on where the user has given no count.
struct Budget {
  Index least_steps = 0;
  double seconds = 0;
};

constexpr Budget warmup_budget{.least_steps = 1, .seconds = 0.5};
constexpr Budget timing_budget{.least_steps = 5, .seconds = 3};
constexpr Index most_profiled_steps = 30;

/// The seconds that each step took. A step is told whether more follow, which the first rank decides.
std::vector<double> repeat(const Team& team, const std::function<void(bool more)>& step,
                           std::optional<Index> count, Budget budget = {}) {
  if (count) budget = {.least_steps = *count};
  std::vector<double> times;
  const Stopwatch total;
  for (bool more = budget.least_steps > 0; more;) {
    const Stopwatch watch;
    const bool goes_on = std::ssize(times) + 1 < budget.least_steps || total.seconds() < budget.seconds;
    more = team.each(goes_on ? 1 : 0)[0] != 0;
    step(more);
    times.push_back(watch.seconds());
  }
  return times;
}

}  // namespace

void add_random_targets(Batch& batch, const Recipe& recipe, const Registry& registry) {
  const Signature model = checked_signature(recipe, registry, batch.shapes());
  const TargetForm form = recipe.task->target_form(model);
  const std::uint32_t key = random_key(recipe.seed, Stream::benchmark, -1);
  if (form.kind == TargetKind::boxes) {
    const Box corner{0, 0, static_cast<double>(model.input[3]) / 2, static_cast<double>(model.input[2]) / 2};
    batch.objects.assign(batch.size(), {{0, corner}});
  } else if (form.kind == TargetKind::label) {
    batch.targets = random_tensor({batch.size()}, key, 0, static_cast<double>(form.classes), DType::i32);
  } else {
    batch.targets = random_tensor(
        form.kind == TargetKind::picture ? model.outputs[0] : Shape{batch.size(), form.size}, key, 0, 1);
  }
  if (const auto encode = recipe.task->encoder(model)) encode(batch);
  batch.partner_targets = batch.targets;
}

Batch random_batch(const Recipe& recipe, const Registry& registry, const Workload& workload) {
  Batch batch;
  for (const Shape& shape : workload.batch) {
    batch.inputs.push_back(
        random_tensor(shape, random_key(recipe.seed, Stream::benchmark, std::ssize(batch.inputs))));
  }
  if (workload.purpose == Purpose::train) add_random_targets(batch, recipe, registry);
  return batch;
}

Workload choose_workload(const Recipe& recipe, bool train, std::optional<Index> batch) {
  const Purpose training =
      recipe.names_objective && recipe.train.loss ? Purpose::train : Purpose::train_unlabelled;
  return {
      .purpose = train ? training : Purpose::predict,
      .batch = batch_shapes(
          recipe.description,
          batch.value_or(train ? recipe.train.batch : recipe.description.inputs[0].batch.value_or(1)), 224)};
}

BenchmarkResult benchmark(Runner& runner, const Workload& workload, const BenchmarkOptions& options) {
  runner.reserve({&workload, 1});
  Batch batch = random_batch(runner.recipe(), runner.registry(),
                             {workload.purpose, runner.seat().held_shapes(workload.batch)});
  const Team& team = runner.team();
  Index steps_taken = 0;
  // The last step announces no batch: a device would keep its copy for a run that never comes.
  const auto step = [&](bool more) {
    if (workload.purpose == Purpose::predict) {
      std::ignore = runner.predict(batch);
    } else {
      runner.train(batch,
                   {.step = steps_taken++,
                    .learning_rate = runner.recipe().train.learning_rate,
                    .purpose = workload.purpose,
                    .samples = workload.size()},
                   [&] { return more ? &batch : nullptr; });
    }
  };

  step(true);
  const double startup_seconds = options.startup.seconds();
  repeat(team, [&](bool /*more*/) { step(true); }, options.warmup, warmup_budget);
  const CostMeter meter(team);
  const std::vector<double> times = repeat(team, step, options.steps, timing_budget);
  const std::optional<SharedStep> shared_step = meter.per_step(std::ssize(times));
  if (options.profile) {
    const Index count = std::min<Index>(std::ssize(times), most_profiled_steps);
    runner.profile_runs(count);
    repeat(team, step, count);
  }
  return {.batch = workload.batch[0],
          .steps = std::ssize(times),
          .median_seconds = quantile(times, 0.5),
          .p95_seconds = quantile(times, 0.95),
          .startup_seconds = startup_seconds,
          .peak_bytes = runner.plan(workload).memory_bytes(),
          .shared_step = shared_step};
}

}  // namespace lamina
