#include "verify/fragment.hpp"

#include "train/profile.hpp"
#include "train/stopwatch.hpp"

namespace lamina::verify {

Results run_fragment(const Fragment& fragment, Engine& engine, Plan& plan) {
  for (const auto& [name, contents] : fragment.states) engine.set_state(name, contents);
  for (int run = 0; run < fragment.runs; ++run) plan.run(fragment.feeds);
  Results results;
  for (const NamedValue& output : fragment.graph.outputs) results.push_back(plan.output(output.name));
  for (const NamedValue& state : fragment.graph.states) {
    if (fragment.graph.latest(state.value) != state.value) results.push_back(engine.state(state.name));
  }
  return results;
}

Results run_plainly(const Fragment& fragment, Engine& engine) {
  return run_fragment(fragment, engine, *engine.compile(fragment.graph, {.optimize = false}));
}

double median_seconds(const std::function<double()>& timed, double budget) {
  constexpr std::size_t most_runs = 25;
  const Stopwatch clock;
  std::vector<double> times = {timed()};
  while (times.size() < most_runs && clock.seconds() < budget) times.push_back(timed());
  return quantile(times, 0.5);
}

std::vector<double> step_seconds(Plan& plan, const Feeds& feeds, double budget,
                                 const std::function<void()>& before) {
  std::vector<std::vector<double>> samples(plan.steps().size());
  const auto profile = [&] {
    if (before) before();
    for (const StepTime& time : plan.profile(feeds)) samples[time.step].push_back(time.seconds);
    return 0.0;
  };
  std::ignore = median_seconds(profile, budget);
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (const std::vector<double>& times : samples)
    medians.push_back(times.empty() ? 0 : quantile(times, 0.5));
  return medians;
}

}  // namespace lamina::verify
