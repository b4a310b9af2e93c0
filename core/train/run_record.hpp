#pragma once

#include "train/distributed/cost_meter.hpp"
#include "train/run_folder.hpp"
#include "train/run_log.hpp"
#include "train/timeline.hpp"

namespace lamina {

/// Keeps a run's state, and puts it on disk: logs, model files, checkpoints and the report.
///
/// A checkpoint is written last, and all else can be made again from the one before it. So a run that is
/// killed at any moment resumes to the same files. Every rank keeps the state and makes the same calls, but
/// only the first writes.
class RunRecord {
 public:
  RunRecord(Runner& runner, const Datasets& data, RunFolder& folder, RunState state,
            std::shared_ptr<const Choices> choices);

  [[nodiscard]] const RunState& state() const { return state_; }
  [[nodiscard]] const Timeline& timeline() const { return timeline_; }
  [[nodiscard]] double learning_rate(Index step) const;

  /// The first one opens the folder, so that a run which its devices cannot take leaves nothing behind.
  void add_step(const MeanLoss& loss);
  /// Readies the ranks' models for validation.
  void reconcile();
  /// Saves the model too. `steps` tells of those since the last one, if this process took any.
  void add_validation(const Evaluation& validation, const std::optional<SharedStep>& steps);
  void save_checkpoint() { save_checkpoint(checked_snapshot()); }

 private:
  [[nodiscard]] Snapshot checked_snapshot() const;
  [[noreturn]] void diverged(const std::string& what,
                             const char* advice = "Try a lower train.optimizer.lr") const;

  [[nodiscard]] bool writes() const { return runner_.team().leads(); }
  RunLog& log();
  void save_checkpoint(Snapshot snapshot);
  [[nodiscard]] ModelFile model_file() const;
  void write_report(const Evaluation& validation, const std::optional<SharedStep>& steps);

  Runner& runner_;
  const Recipe& recipe_;
  const Datasets& data_;
  RunFolder& folder_;
  Timeline timeline_;
  RunState state_;
  std::shared_ptr<const Choices> choices_;
  std::string held_out_;
  Index saved_step_;
  std::optional<RunLog> log_;
};

}  // namespace lamina
