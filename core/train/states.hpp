#pragma once

#include "model/head.hpp"
#include "runtime/engine.hpp"
#include "train/distributed/shards.hpp"
#include "train/step_graph.hpp"

namespace lamina {

/// What became of a recipe's stored weights.
struct LoadedWeights {
  std::filesystem::path file;
  Index tensors = 0;
  std::vector<std::string> fresh;  ///< A head's tensors that start anew, as its number of classes differs.
};

/// All that a run keeps from step to step.
struct Snapshot {
  LazyTensors weights;   ///< What the model predicts with: the average, if one is kept.
  LazyTensors training;  ///< The rest, by the names of their states.
};

/// Gives an engine the states that a recipe's graphs use, and reads them back.
class States {
 public:
  States(const Recipe& recipe, Engine& engine, Team team = {})
      : recipe_(recipe), engine_(engine), team_(std::move(team)) {}

  /// Takes the place of stored and initial weights. It must come before the first `provide`. `ranks` is how
  /// many took the snapshot.
  void restore(Snapshot snapshot, const std::filesystem::path& file, int ranks = 1);
  /// Reads the stored weights and checks them. For training, a head that does not fit them starts anew.
  void begin(const Network& network, Mode mode);
  /// Makes those of the graph's states that the engine lacks, after a `begin` for the first network.
  void provide(const Network& network, Mode mode);

  [[nodiscard]] const std::optional<LoadedWeights>& loaded() const { return loaded_; }
  /// Every rank must call it. It changes no state, so a run's bits do not depend on when it saves. The
  /// tensors stay on their devices, so the snapshot holds only until the next run.
  [[nodiscard]] Snapshot snapshot() const;
  /// Throws a data error unless all ranks started from the same weights. A plan must have been compiled.
  void require_same_start() const;

 private:
  [[nodiscard]] LazyTensor first_value(const Parameter& parameter) const;
  [[nodiscard]] LazyTensor first_whole(const std::string& name, const Value& value,
                                       const Parameter* parameter);
  [[nodiscard]] LazyTensor first_state(const std::string& name, Value value,
                                       const std::map<std::string, const Parameter*>& owners);

  const Recipe& recipe_;
  Engine& engine_;
  Team team_;
  std::shared_ptr<const StoredWeights> stored_;
  std::optional<LazyTensors> restored_;
  std::optional<LoadedWeights> loaded_;
  std::vector<std::size_t> heads_ = head_layers(recipe_.description);
  std::set<std::string> tensors_;  ///< The model's.
  std::set<std::string> states_;   ///< The engine's.
  std::size_t start_checksum_ = 0;
  std::map<std::string, Shards> shards_;  ///< For those of them that are shards.
};

}  // namespace lamina
