#pragma once

#include "formats/model_file.hpp"
#include "train/config_changes.hpp"
#include "train/evaluation.hpp"

namespace lamina {

/// The mean training loss over the steps up to `step`, since the point before.
struct TracePoint {
  float step = 0;
  float loss = 0;
  float steps = 0;
};

/// How far a run has come. With the tensors, it is all that the run needs to go on as if it had not stopped:
/// the place in the data and in the schedule, and every random choice, follow from the step.
struct RunState {
  Index step = 0;            ///< How many have been taken.
  Index validated_step = 0;  ///< The step at which the model was last validated.
  MeanLoss epoch_loss;       ///< Since then.
  Index best_epoch = 0;      ///< From 1; 0 before the first validation.
  double best_merit = 0;
  double best_loss = 0;  ///< It decides between equal merits, which a small validation set often gives.
  std::vector<TracePoint> trace;

  int ranks = 1;
  Index reconciled_step =
      0;  ///< The step at which the ranks last made their models one. Twice would round twice.
  LazyPace lazy;

  Index metrics_rows = 0;  ///< What the logs held, so that lines written after the checkpoint can be dropped.
  Index event_bytes = 0;

  RunSettings settings;
  std::string data;  ///< A fingerprint of the samples.
  std::vector<std::string> devices;
  Choices choices;
};

struct Checkpoint {
  std::filesystem::path file;
  RunState state;
  Snapshot tensors;
};

/// Makes a model file a checkpoint.
void add_run_state(ModelFile& model, const RunState& state, LazyTensors training);
/// Throws a data error if the file is not one.
[[nodiscard]] Checkpoint read_checkpoint(const std::filesystem::path& file, const Registry& registry);

}  // namespace lamina
