#pragma once

#include "model/network.hpp"
#include "train/recipe.hpp"

namespace lamina {

/// What a run of a model is for.
enum class Purpose : std::uint8_t {
  predict,          ///< Gives the outputs.
  score,            ///< Gives the outputs and the loss.
  train,            ///< Gives the loss, and updates the weights.
  train_unlabelled  ///< The same, with the outputs' mean square as the loss: for timing a bare network.
};

[[nodiscard]] constexpr Mode mode_for(Purpose purpose) {
  return purpose == Purpose::predict || purpose == Purpose::score ? Mode::inference : Mode::training;
}

inline constexpr const char* learning_rate_name = "learning_rate";
inline constexpr const char* loss_name = "loss";
/// The graph's name for one of the model's outputs.
[[nodiscard]] std::string output_name(std::size_t index);

/// The model's network, with all that the purpose needs appended to its graph.
[[nodiscard]] Network build_step(const Recipe& recipe, const Registry& registry, const Shape& batch,
                                 Purpose purpose);

/// Throws a usage error if the recipe's task, or its list of classes, does not suit the model's outputs.
void check_task(const Recipe& recipe, std::span<const Shape> outputs);

/// What the recipe's model and task need of the samples in such a batch.
[[nodiscard]] SampleForm sample_form(const Recipe& recipe, const Registry& registry, const Shape& batch);

}  // namespace lamina
