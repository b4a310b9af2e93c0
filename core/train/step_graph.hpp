#pragma once

#include "train/recipe.hpp"
#include "train/updates.hpp"

namespace lamina {

/// What a run of a model is for.
enum class Purpose : std::uint8_t {
  predict,           ///< Gives the outputs.
  score,             ///< Gives the outputs, and the loss if the task has one.
  accumulate,        ///< Gives the loss, and keeps the gradients for the batch that ends the step.
  train,             ///< Gives the loss, and updates the weights.
  train_unlabelled,  ///< The same, with the outputs' mean square as the loss: for timing a bare network.
  average,           ///< Averages what groups of ranks have trained apart.
  reconcile          ///< Gives every rank the same whole model, for validating.
};

[[nodiscard]] constexpr Mode mode_for(Purpose purpose) {
  return purpose == Purpose::predict || purpose == Purpose::score ? Mode::inference : Mode::training;
}

/// What a plan is built for.
struct Workload {
  Purpose purpose = Purpose::predict;
  Shapes batch;  ///< For training it is that of all ranks together.

  [[nodiscard]] Mode mode() const { return mode_for(purpose); }
  [[nodiscard]] Index size() const { return batch[0][0]; }

  bool operator==(const Workload&) const = default;
};

// The graph's inputs for a batch's `targets`, `partner_targets` and `own_share`.
inline constexpr const char* target_name = "target";
inline constexpr const char* partner_target_name = "partner_target";
inline constexpr const char* own_share_name = "own_share";

inline constexpr const char* loss_name = "loss";
/// The graph's name for one of the model's outputs.
[[nodiscard]] std::string output_name(std::size_t index);

/// The model's network, with all that the purpose needs appended to its graph.
[[nodiscard]] Network build_step(const Recipe& recipe, const Registry& registry, const Workload& workload,
                                 const Turn& turn = {});

/// Throws a usage error if the recipe's task, or its list of classes, does not suit the model's outputs.
void check_task(const Recipe& recipe, const Signature& model);

/// The shapes on both sides of the model for such a batch, once `check_task` has passed them.
[[nodiscard]] Signature checked_signature(const Recipe& recipe, const Registry& registry,
                                          const Shapes& batch);

/// What the recipe's model and task need of the samples in such a batch.
[[nodiscard]] SampleForm sample_form(const Recipe& recipe, const Registry& registry, const Shapes& batch);

}  // namespace lamina
