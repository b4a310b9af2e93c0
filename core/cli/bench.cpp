#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"
#include "train/fitting.hpp"

namespace lamina::cli {
namespace {

constexpr Table::Align right = Table::Align::right;

/// A row that starts with the cost, as milliseconds, a share of `total` and a rate.
std::vector<std::string> cost_row(const StepCost& cost, double total, const std::vector<std::string>& rest) {
  std::vector<std::string> row = {fmt::format("{:.3f}", 1e3 * cost.seconds),
                                  fmt::format("{:.1f}", 100 * cost.seconds / total),
                                  cost.step.multiply_adds > 0 ? fmt::format("{:.1f}", cost.gflops()) : ""};
  row.insert(row.end(), rest.begin(), rest.end());
  return row;
}

void print_profile(std::span<const StepCost> costs) {
  StepCost total;
  for (const StepCost& cost : costs) {
    total.seconds += cost.seconds;
    total.step.multiply_adds += cost.step.multiply_adds;
  }
  Table steps({{"ms", right}, {"%", right}, {"GFLOP/s", right}, {"layer"}, {"op"}, {"variant"}, {"shapes"}});
  for (const StepCost& cost : costs) {
    const StepSummary& step = cost.step;
    steps.add(cost_row(cost, total.seconds, {step.layer, step.op, step.variant, step.shapes}));
  }
  steps.print();
  fmt::print("\n");

  Table variants(
      {{"ms", right}, {"%", right}, {"GFLOP/s", right}, {"steps", right}, {"backend"}, {"op"}, {"variant"}});
  for (const StepCost& cost : variant_costs(costs)) {
    const StepSummary& step = cost.step;
    variants.add(
        cost_row(cost, total.seconds, {std::to_string(cost.count), step.backend, step.op, step.variant}));
  }
  variants.add(cost_row(total, total.seconds, {std::to_string(costs.size()), "in all"}));
  variants.print();
  fmt::print("\n");
}

void run(Invocation& call) {
  const Stopwatch startup;
  const Recipe recipe = call.join([&] { return call.recipe(); });
  const bool trains = call.flags().has("train");
  if (!trains && call.team().size() > 1)
    throw Error(Fault::usage, "ranks can share a benchmark only with --train");
  const bool shows_profile = call.flags().has("profile");
  const BenchmarkOptions options{.warmup = call.count("warmup", 0),
                                 .steps = call.count("steps"),
                                 .profile = shows_profile || call.flags().has("trace"),
                                 .startup = startup};
  const Workload workload = choose_workload(recipe, trains, call.count("batch"));
  Runner runner = call.runner(recipe, workload.mode());
  const BenchmarkResult result = advising(runner, batch_choice(workload, "use --batch "),
                                          [&] { return benchmark(runner, workload, options); });

  if (!call.leads()) return;

  const auto costs = shows_profile ? step_costs(runner.profiles().front()) : std::vector<StepCost>();
  if (call.json()) {
    print_json(result, costs);
  } else {
    if (shows_profile) print_profile(costs);
    fmt::print("{} on {}, {} steps\n", workload.mode() == Mode::training ? "Training" : "Inference",
               shape_text(result.batch), result.steps);
    fmt::print("median {:.3f} ms  p95 {:.3f} ms  {:.1f} images/s  start-up {:.0f} ms  memory {}\n",
               1e3 * result.median_seconds, 1e3 * result.p95_seconds, result.images_per_second(),
               1e3 * result.startup_seconds, bytes_text(result.peak_bytes));
    if (result.shared_step) fmt::print("{}\n", shared_step_text(*result.shared_step));
  }
  call.write_trace(runner);
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .operands = {"MODEL"},
          .summary = "Times inference, or the whole training step, on random data.",
          .example = "lamina bench configs/models/resnet20.yaml --train --batch 128 --profile",
          .flags = with_model_flags({{"train", nullptr, "time the training step"},
                                     flag::batch,
                                     {"steps", "N", "timed steps (as many as fit in 3 s; at least 5)"},
                                     {"warmup", "N", "untimed steps after the first (0.5 s of them)"},
                                     {"profile", nullptr, "also show the time of each step of the plan"}}),
          .run = run,
          .joins_ranks = true};
}

}  // namespace lamina::cli
