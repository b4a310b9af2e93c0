#pragma once

#include "train/settings.hpp"

namespace lamina {

/// How a run's steps fall into epochs and batches. A step takes no samples from two epochs, and a run that is
/// given in steps may end within one.
class Timeline {
 public:
  Timeline(const TrainSettings& settings, Index samples)
      : samples_(samples),
        per_step_(settings.batch * settings.accumulate),
        per_epoch_(ceil_div(samples, per_step_)),
        steps_(settings.steps.value_or(settings.epochs * per_epoch_)) {}

  [[nodiscard]] Index steps() const { return steps_; }
  [[nodiscard]] Index epochs() const { return ceil_div(steps_, per_epoch_); }

  // These count steps from 0, and epochs from 1.
  [[nodiscard]] Index epoch_of(Index step) const { return step / per_epoch_ + 1; }
  [[nodiscard]] Index first_step(Index epoch) const { return (epoch - 1) * per_epoch_; }
  [[nodiscard]] Index end_step(Index epoch) const { return std::min(steps_, epoch * per_epoch_); }
  [[nodiscard]] Index samples_before(Index step) const {
    return step / per_epoch_ * samples_ + step % per_epoch_ * per_step_;
  }
  [[nodiscard]] Index samples_in(Index step) const { return samples_before(step + 1) - samples_before(step); }

 private:
  Index samples_;
  Index per_step_;
  Index per_epoch_;
  Index steps_;
};

}  // namespace lamina
