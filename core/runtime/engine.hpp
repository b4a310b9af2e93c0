#pragma once

#include <lamina/graph.hpp>

#include "compile/target.hpp"
#include "graph/lazy_tensor.hpp"
#include "runtime/plan.hpp"
#include "runtime/team.hpp"

namespace lamina {

class Storage;

/// Compiles graphs for a list of devices, and owns what their plans share: named state and scratch
/// memory. It must outlive its plans, and one thread at a time uses it and them.
class Engine {
 public:
  /// A collective's `group` is an index into `teams`.
  explicit Engine(std::vector<Target> targets, std::vector<Team> teams = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  [[nodiscard]] const std::vector<Target>& targets() const { return targets_; }

  /// Creates or overwrites a state. Once a plan has used it, its shape and type are fixed.
  void set_state(const std::string& name, HostTensor contents);
  /// The same, but the contents are made only when a plan first runs with them.
  void promise_state(const std::string& name, LazyTensor contents);
  [[nodiscard]] bool has_state(const std::string& name) const;
  [[nodiscard]] HostTensor state(const std::string& name) const;
  /// It gives the state as that is when it is asked.
  [[nodiscard]] LazyTensor lazy_state(const std::string& name) const;

  /// Throws a backend error that lists each node that no target takes, or `OutOfMemory`. Nothing is
  /// allocated, and no state is needed, until the plan first runs.
  [[nodiscard]] std::unique_ptr<Plan> compile(Graph graph, const CompileOptions& options = {});
  /// Gives the scratch memory back to the devices. Each plan takes what it needs again when it next runs.
  void release_scratch();

 private:
  std::vector<Target> targets_;
  std::vector<Team> teams_;
  std::unique_ptr<Storage> storage_;
};

}  // namespace lamina
