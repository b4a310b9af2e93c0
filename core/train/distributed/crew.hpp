#pragma once

#include "runtime/team.hpp"
#include "train/distributed/seat.hpp"

namespace lamina {

/// What a collective's `group` stands for in a training step. Each has a communicator of its own, so that a
/// few statistics never queue behind a bucket of gradients.
namespace channel {
inline constexpr int all_ranks = 0;
inline constexpr int gradients = 1;
inline constexpr int statistics = 2;
}  // namespace channel

/// The ranks that train a model together. By default it is one alone.
struct Crew {
  Seat seat;
  Team all;
  Team gradients;  ///< These two join the rank's group.
  Team statistics;

  [[nodiscard]] std::vector<Team> channels() const { return {all, gradients, statistics}; }
};

}  // namespace lamina
