#pragma once

#include "model/network.hpp"
#include "train/distributed/sharing.hpp"
#include "train/settings.hpp"

namespace lamina {

// The scalars that a training step is fed.
inline constexpr const char* learning_rate_name = "learning_rate";
/// With accumulation: the batch's share of its step's samples.
inline constexpr const char* batch_share_name = "batch_share";
/// With an average of the weights: the share that the new weights get in it.
inline constexpr const char* average_share_name = "average_share";

/// The state that holds the running average of a model's tensor.
[[nodiscard]] std::string average_name(const std::string& tensor);
/// Whether a state only gathers gradients within a step, and so is zero between steps.
[[nodiscard]] bool is_gradient_sum(const std::string& state);

/// Adds the batch's share of the gradients to the sums for its step.
void emit_accumulation(Network& network, const Value& loss, const TrainSettings& settings,
                       const Sharing& sharing);
/// Ends a step: adds the sums to the gradients, sums them over the ranks, clips them,
/// runs the optimizer and moves the average.
void emit_updates(Network& network, const Value& loss, const TrainSettings& settings, const Sharing& sharing);

}  // namespace lamina
