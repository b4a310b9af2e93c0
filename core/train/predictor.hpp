#pragma once

#include "train/device_sampling.hpp"
#include "train/prediction_files.hpp"
#include "train/prediction_tiles.hpp"

namespace lamina {

/// The three stages of a prediction: making the model's input, running the model, and reading its outputs.
/// Only the second needs the runner, so other threads may do the first and last meanwhile.
class Predictor {
 public:
  using Note = std::function<void(const std::string&)>;

  /// One input on its way through the stages.
  struct Job {
    std::string name;  ///< For messages.
    bool is_tensor = false;
    Batch batch;
    std::optional<Image> to_restore;  ///< In the place of a batch.
    bool is_readable = false;         ///< Whether the task can read the outputs.
    std::vector<HostTensor> outputs;
    std::vector<Prediction> samples;
  };

  /// `top` is how many classes to rank, and `tile` the largest side of a tile, for a model that restores.
  Predictor(Runner& runner, Index top, std::optional<Index> tile, Note on_note);

  /// From now on, the pictures that are read go to the device as they are, and it makes the input of them.
  void sample_on_device();
  /// Must come before the first picture. It costs nothing to repeat.
  void expect_pictures();
  /// Whether pictures keep their size, and go through the model a tile at a time.
  [[nodiscard]] bool restores() const { return recipe_.task->takes_any_size(); }

  [[nodiscard]] Job read(const InputFiles& files) const;
  [[nodiscard]] Job take(Image image) const;

  void infer(Job& job);
  /// Fills in the job's samples, if the task can.
  void interpret(Job& job) const;

 private:
  Runner& runner_;
  const Recipe& recipe_;
  Reading reading_;
  std::optional<Index> tile_;
  Note on_note_;
  std::optional<Tiler> tiler_;
  std::optional<DeviceSampling> sampling_;
};

}  // namespace lamina
