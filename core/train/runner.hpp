#pragma once

#include <list>

#include "data/batch.hpp"
#include "train/profile.hpp"
#include "train/states.hpp"
#include "train/stopwatch.hpp"

namespace lamina {

/// What a batch of training needs to know of its step.
struct StepPart {
  Index step = 0;  ///< From 0.
  double learning_rate = 0;
  Purpose purpose = Purpose::train;
  Index place = 0;   ///< Among the step's batches. With `step`, it picks what random layers draw.
  double share = 1;  ///< Of the step's samples.
};

/// Gives the batch of the next run if it is ready, and else null. It is asked while the devices are at work.
using NextBatch = std::function<const Batch*()>;

/// A recipe's model on an engine. It loads or initialises the weights, and keeps the plans that were used
/// last, one for each purpose and shape. The recipe and the registry must outlive it.
class Runner {
 public:
  static constexpr std::size_t max_plans = 8;

  struct Scored {
    std::vector<HostTensor> outputs;
    std::optional<double> loss;
    double weight = 0;  ///< What the loss is a mean over: the samples, or their labels' weights.
  };

  Runner(const Recipe& recipe, const Registry& registry, std::vector<Target> targets);

  [[nodiscard]] const Recipe& recipe() const { return recipe_; }
  [[nodiscard]] const Registry& registry() const { return registry_; }

  /// Compiles it if it is not among those kept. It lasts until `max_plans` others have been asked for.
  const Plan& plan(const Workload& workload) { return *compiled(workload).plan; }

  /// Compiles the plans, and allocates all that they need together.
  void reserve(std::span<const Workload> workloads);
  /// Runs a plan on zeros, to see whether it can run. One that trains changes the optimizer's state.
  void rehearse(const Workload& workload);
  /// Frees all device memory but that of the weights and the optimizer.
  void drop_plans();

  // These borrow the batch's tensors instead of copying them, and leave it as it was.
  [[nodiscard]] std::vector<HostTensor> predict(Batch& batch);
  [[nodiscard]] Scored score(Batch& batch, const NextBatch& next = {});
  /// Returns the loss before the update.
  double train(Batch& batch, const StepPart& part, const NextBatch& next = {});

  /// The parameters and running statistics as they are now. A plan must have been compiled.
  [[nodiscard]] NamedTensors weights() const { return states_.snapshot().weights; }
  [[nodiscard]] States& states() { return states_; }
  [[nodiscard]] const std::vector<Target>& targets() const { return engine_.targets(); }

  /// From now on, each plan's runs are timed step by step until it has this many on record.
  void profile_runs(Index count) { profiled_runs_ = count; }
  [[nodiscard]] const std::list<Profile>& profiles() const { return profiles_; }

 private:
  struct Compiled {
    Workload workload;
    std::unique_ptr<Plan> plan;
    bool weighs_loss = false;
    Profile* profile = nullptr;
  };

  Compiled& compiled(const Workload& workload);
  const Plan& run(Purpose purpose, Batch& batch, const NextBatch& next = {});
  [[nodiscard]] std::vector<HostTensor> outputs(const Plan& plan) const;

  const Recipe& recipe_;
  const Registry& registry_;
  Engine engine_;
  States states_;
  std::list<Compiled> plans_;  ///< The one used last is first.
  Feeds feeds_;

  Index profiled_runs_ = 0;
  std::list<Profile> profiles_;
  Stopwatch clock_;
};

}  // namespace lamina
