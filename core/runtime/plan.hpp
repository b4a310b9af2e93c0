#pragma once

#include <functional>
#include <map>

#include <lamina/renderer.hpp>

namespace lamina {

/// The tensors for a graph's inputs, by name. Entries that the graph has no use for are ignored.
using Feeds = std::map<std::string, HostTensor, std::less<>>;

/// Gives the tensor that the next run will be fed under a name, or null if that is not known yet. Its bytes
/// must stay in place and unchanged until then.
using NextFeed = std::function<const HostTensor*(std::string_view name)>;

/// What one step of a plan is, for people.
struct StepReport {
  Node node;                          ///< With its final layouts.
  std::string backend;                ///< Where it runs.
  std::string variant;                ///< The kernel's name for its algorithm.
  std::vector<std::string> declined;  ///< Why the kernels asked before it said no.
  bool hoisted = false;               ///< It runs only when a state that it depends on has changed.
  DrawCost drawn;
};

/// When one step ran, in seconds from the start of the run.
struct StepTime {
  std::size_t step = 0;  ///< Its place in `Plan::steps`.
  double start = 0;
  double seconds = 0;
  double in_flight = 0;  ///< For the start of a collective: the seconds until it had finished.
};

/// A compiled graph: a flat list of prepared kernels.
class Plan {
 public:
  Plan() = default;
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  virtual ~Plan() = default;

  /// Allocates all that a run needs, which the first run does otherwise.
  virtual void reserve() = 0;
  /// Runs the graph and makes its assignments. After `OutOfMemory` it can be run again, though a launch that
  /// failed may have left some of the assignments made.
  void run(const Feeds& feeds) { run(feeds, {}); }
  /// The same, and lets the devices fetch the next run's inputs while they work.
  virtual void run(const Feeds& feeds, const NextFeed& next) = 0;
  /// The same as `run`, but it times each step.
  virtual std::vector<StepTime> profile(const Feeds& feeds) = 0;
  /// One of the graph's outputs. The plan's next run overwrites it.
  [[nodiscard]] virtual const HostTensor& output(std::string_view name) const = 0;

  [[nodiscard]] virtual std::vector<StepReport> steps() const = 0;
  /// The device memory that a run needs: states, constants, activations and workspaces.
  [[nodiscard]] virtual Index memory_bytes() const = 0;
  /// The part of that which renderers keep in textures.
  [[nodiscard]] virtual Index texture_bytes() const = 0;
};

}  // namespace lamina
