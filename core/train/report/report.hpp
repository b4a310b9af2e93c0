#pragma once

#include "train/checkpoint.hpp"
#include "train/distributed/cost_meter.hpp"
#include "train/run_log.hpp"

namespace lamina {

/// What a run's report.html tells of.
struct Report {
  std::string title;
  const Recipe* recipe = nullptr;
  const Datasets* data = nullptr;
  const RunState* state = nullptr;
  Index steps = 0;  ///< That the run will have.
  std::span<const MetricsRow> epochs;
  const Evaluation* validation = nullptr;  ///< The latest.
  std::optional<SharedStep> shared_step;   ///< In the latest epoch, if several ranks took it.
  std::vector<double> learning_rates;      ///< At the points of the state's trace.
};

/// One page that needs no other file and runs no script.
[[nodiscard]] std::string report_html(const Report& report);

}  // namespace lamina
