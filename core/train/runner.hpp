#pragma once

#include <list>

#include "data/batch.hpp"
#include "train/distributed/lazy.hpp"
#include "train/profile.hpp"
#include "train/states.hpp"
#include "train/stopwatch.hpp"

namespace lamina {

/// What a batch of training needs to know of its step.
struct StepPart {
  Index step = 0;  ///< From 0.
  double learning_rate = 0;
  Purpose purpose = Purpose::train;
  Index place = 0;               ///< Among the step's batches. With `step`, it picks what random layers draw.
  double share = 1;              ///< Of the step's samples.
  std::optional<Index> samples;  ///< Of the batch on all ranks, where a rank has only its part of it.
};

/// Gives the batch of the next run if it is ready, and else null. It is asked while the devices are at work.
using NextBatch = std::function<const Batch*()>;

/// A recipe's model on an engine. It loads or initialises the weights, and keeps the plans that were used
/// last, one for each purpose and shape. The recipe and the registry must outlive it.
class Runner {
 public:
  static constexpr std::size_t max_plans = 12;

  struct Scored {
    std::vector<HostTensor> outputs;
    std::optional<double> loss;
    double weight = 0;  ///< What the loss is a mean over: the samples, or their labels' weights.
  };

  Runner(const Recipe& recipe, const Registry& registry, std::vector<Target> targets, Crew crew = {});

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Registry& registry() const { return registry_; }

  [[nodiscard]] const Team& team() const { return crew_.all; }
  [[nodiscard]] const Seat& seat() const { return crew_.seat; }

  /// Compiles it if it is not among those kept. It lasts until `max_plans` others have been asked for.
  const Plan& plan(const Workload& workload) { return *compiled(workload, {seat()}).plan; }

  /// Compiles the plans, with any that the strategy adds to them, and allocates all that they need together.
  void reserve(std::span<const Workload> workloads);
  /// From now on, inference plans for the CPU fold and pack each layer's weights as they come to it, on every
  /// run. That saves keeping the results, which take several times the weights' memory.
  void forgo_hoisting();
  /// Runs a plan on zeros, to see whether it can run. One that trains changes the optimizer's state.
  void rehearse(const Workload& workload);
  /// Frees all device memory but that of the weights and the optimizer.
  void drop_plans();

  // These borrow the batch's tensors instead of copying them, and leave it as it was.
  [[nodiscard]] std::vector<HostTensor> predict(Batch& batch);
  [[nodiscard]] Scored score(Batch& batch, const NextBatch& next = {});
  /// Returns the loss before the update, or the rank's part of it: the ranks' parts add up to the batch's
  /// mean.
  double train(Batch& batch, const StepPart& part, const NextBatch& next = {});
  /// Gives every rank the same whole model. Every rank must call it, between training and validating.
  void reconcile();
  [[nodiscard]] LazyPace& lazy_pace() { return lazy_pace_; }

  /// The parameters and running statistics as they are now. A plan must have been compiled.
  [[nodiscard]] NamedTensors weights() const { return get_all(states_.snapshot().weights); }
  [[nodiscard]] States& states() { return states_; }
  [[nodiscard]] const std::vector<Target>& targets() const { return engine_.targets(); }

  /// From now on, each plan's runs are timed step by step until it has this many on record.
  void profile_runs(Index count) { profiled_runs_ = count; }
  [[nodiscard]] const std::list<Profile>& profiles() const { return profiles_; }

 private:
  struct Compiled {
    Workload workload;
    Turn turn;
    std::unique_ptr<Plan> plan;
    bool weighs_loss = false;
    Profile* profile = nullptr;
  };

  [[nodiscard]] Turn turn_for(Purpose purpose, bool opens_step, bool lazy_is_due) const;
  [[nodiscard]] std::vector<std::pair<Workload, Turn>> plans_for(std::span<const Workload> workloads) const;
  Compiled& compiled(const Workload& workload, const Turn& turn);
  const Plan& run(Compiled& entry, Batch& batch, const NextBatch& next = {});
  void run_without_batch(Purpose purpose);
  [[nodiscard]] std::vector<HostTensor> outputs(const Plan& plan) const;

  const Recipe& recipe_;
  const Registry& registry_;
  Crew crew_;
  Engine engine_;
  States states_;
  std::list<Compiled> plans_;  ///< The one used last is first.
  Feeds feeds_;
  LazyPace lazy_pace_;
  Shapes trained_batch_;  ///< The first that was trained on, from which plans without a batch know the model.

  bool hoists_inference_ = true;
  Index profiled_runs_ = 0;
  std::list<Profile> profiles_;
  Stopwatch clock_;
};

}  // namespace lamina
