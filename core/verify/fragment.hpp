#pragma once

#include "runtime/engine.hpp"

namespace lamina::verify {

/// A graph, with the tensors that it runs on.
struct Fragment {
  Graph graph;
  Feeds feeds;
  Feeds states;
  int runs = 1;  ///< How many times the graph runs before it is compared.
};

/// A fragment's outputs, and then the states that it assigns to.
using Results = std::vector<HostTensor>;

/// Runs a plan of the fragment's graph, from its first states.
[[nodiscard]] Results run_fragment(const Fragment& fragment, Engine& engine, Plan& plan);
/// The same on a plan that is not optimised, which is how the reference runs.
[[nodiscard]] Results run_plainly(const Fragment& fragment, Engine& engine);

/// The median time of each of the plan's steps, over as many runs as fit in `budget` seconds. One that did
/// not run has 0. `before` comes before each run.
[[nodiscard]] std::vector<double> step_seconds(Plan& plan, const Feeds& feeds, double budget,
                                               const std::function<void()>& before = {});
/// The median of what `timed` returns, by the same rule.
[[nodiscard]] double median_seconds(const std::function<double()>& timed, double budget);

}  // namespace lamina::verify
