#pragma once

#include "runtime/team.hpp"
#include "train/stopwatch.hpp"

namespace lamina {

/// Where the time of a training step went: means over some steps, and over the ranks.
struct SharedStep {
  int ranks = 1;
  double seconds = 0;
  Traffic traffic;

  [[nodiscard]] double compute_seconds() const { return seconds - traffic.exposed_seconds; }
};

/// Measures from when it is made.
class CostMeter {
 public:
  explicit CostMeter(const Team& team) : team_(team), before_(team.traffic()) {}

  /// Every rank must call it. Returns nothing for one alone.
  [[nodiscard]] std::optional<SharedStep> per_step(Index steps) const {
    if (team_.size() == 1) return {};
    const double seconds = watch_.seconds();
    const Traffic own = team_.traffic() - before_;
    const auto mean = [&](double total) {
      return team_.total(total) / static_cast<double>(steps * team_.size());
    };
    return SharedStep{
        team_.size(), mean(seconds), {mean(own.bytes), mean(own.seconds), mean(own.exposed_seconds)}};
  }

 private:
  const Team& team_;
  Traffic before_;
  Stopwatch watch_;
};

}  // namespace lamina
