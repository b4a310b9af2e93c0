#pragma once

#include <set>

#include <lamina/renderer.hpp>

#include "compile/target.hpp"

namespace lamina {

/// A node, and what runs it.
struct Step {
  Node node;
  int target = 0;
  std::unique_ptr<Kernel> kernel;  ///< Null for views, transfers and collectives, which the core runs.
  int priority = 0;
  std::vector<std::string> declined;
  std::map<std::size_t, Value> packed;  ///< What the kernel reads in place of some inputs.
  std::optional<Value> workspace;
  bool hoisted = false;
  std::optional<DrawCost> drawn;  ///< If a renderer has planned it.

  /// The tensors that it really reads.
  [[nodiscard]] std::vector<Value> reads() const;
};

/// The target that holds each state, by name. The first plan to use a state decides.
using StateHomes = std::map<std::string, int>;

class Invariants;

/// A graph on its way to becoming a plan.
struct Compilation {
  std::span<const Target> targets;
  Graph graph;  ///< Placement moves its nodes into `steps`.
  std::vector<Step> steps;
  std::map<int, int> homes;           ///< The target that holds each input, state and constant, by id.
  std::map<int, Value> state_writes;  ///< The state in whose storage a value is computed, by the value's id.
  std::set<int> in_textures;          ///< The ids of the values that lie in a renderer's textures alone.
  Index texture_bytes = 0;            ///< Of those textures.

  /// Offers a node to one target's kernels. If none takes it, the step has no kernel and says why.
  [[nodiscard]] Step offer(Node node, int target) const;
  /// Appends a step that copies `source` into a new value of this layout, and returns that value.
  Value append_copy(const Value& source, Layout layout, int target, const std::string& layer);
  /// The target that holds each value, by id.
  [[nodiscard]] std::vector<int> value_homes() const;
  /// Whether the step need not run every time. Each step is asked about in turn.
  bool can_hoist(const Step& step, Invariants& invariants) const;
};

/// The values that must exist when a run ends: the outputs, and what is assigned to states.
[[nodiscard]] std::vector<Value*> results_of(Graph& graph);

/// Follows reshapes back to the value whose storage they share.
class ReshapeRoots {
 public:
  void note(const Node& node);
  [[nodiscard]] int operator()(const Value& value) const;

 private:
  std::map<int, int> roots_;
};

/// Tracks, in order, which values are the same on every run until a state is changed from outside.
class Invariants {
 public:
  explicit Invariants(const Graph& graph);

  /// Notes the node's outputs if all that it reads is invariant, and says whether that is so.
  bool note(const Node& node, std::span<const Value> reads);
  [[nodiscard]] bool contains(const Value& value) const { return ids_.contains(value.id); }

 private:
  std::set<int> ids_;
};

[[nodiscard]] bool is_collective(const Node& node);

}  // namespace lamina
