#pragma once

#include "train/recipe.hpp"
#include "verify/compare/settings.hpp"
#include "verify/fragment.hpp"

// Running one model on several backends, against a reference.

namespace lamina {

/// One layer in one direction. The loss counts as a layer.
struct Stage {
  std::string layer;
  std::string type;
  bool backward = false;
  Shape shape;      ///< Of its largest result.
  double peak = 0;  ///< The largest magnitude that the reference reads or makes in it.
};

enum class Cause : std::uint8_t { overflow, rounding, wrong_kernel };

/// How a stage fared in one plan. Errors are relative, in the L2 norm.
struct StageFigures {
  double seconds = 0;
  std::optional<double> error;      ///< Of its largest result, with what earlier stages added.
  std::optional<double> own_error;  ///< When it is fed the reference's inputs.
  bool is_sensitive = false;        ///< Its own error is past the tolerance, but rounding explains that.
  std::optional<Cause> fault;
  std::optional<std::size_t> fused_into;  ///< The stage whose kernels do its work, if it has none of its own.
  std::string kernel;                     ///< That of its main step.
};

struct PlanFigures {
  std::vector<StageFigures> stages;
  double output_error = 0;               ///< The worst among the outputs, or that of the loss.
  std::optional<double> gradient_error;  ///< Of all the gradients, taken as one vector.
};

/// The first thing that is wrong with a backend.
struct Mismatch {
  std::size_t stage = 0;
  Cause cause = Cause::wrong_kernel;
  bool only_fused = false;
  std::string detail;
  verify::Fragment
      evidence;           ///< The node at fault, or the least group of nodes, with the reference's inputs.
  std::string pins;       ///< An override that moves the layers at fault, or nothing.
  std::string pinned_to;  ///< The backend or the precision that it moves them to.
};

/// Of the plan that really runs.
struct Costs {
  double startup_seconds = 0;  ///< Opening the device, compiling, and the first run.
  double run_seconds = 0;      ///< A later run, from the host's inputs to its outputs.
  double compute_seconds = 0;
  double transfer_seconds = 0;
  Index memory_bytes = 0;
  Index multiply_adds = 0;

  [[nodiscard]] double gflops() const { return 2e-9 * static_cast<double>(multiply_adds) / compute_seconds; }
};

/// Whether a user would see a difference.
struct Answers {
  std::optional<bool> top_class_changed;
  std::optional<bool> boxes_changed;
  std::string text;  ///< Empty if the task has neither classes nor boxes.
};

struct BackendFigures {
  std::string name;
  std::vector<std::string> devices;
  bool is_software_renderer = false;
  Precision precision = Precision::fp32;
  double tolerance = 0;  ///< For the outputs.
  PlanFigures unfused;
  PlanFigures fused;
  Costs costs;
  Answers answers;
  std::optional<Mismatch> mismatch;
};

struct Comparison {
  std::string reference;
  bool trains = false;
  Shape input;  ///< The first.
  std::vector<Stage> stages;
  std::vector<BackendFigures> backends;

  /// The backend whose mismatch comes earliest in the model, or null if all agree.
  [[nodiscard]] const BackendFigures* first_at_fault() const;
};

/// One entry of the list of backends, opened.
struct Contender {
  std::string name;
  std::vector<Target> targets;
  double open_seconds = 0;
};

/// `on_start` is told each contender's name, and the reference's, as its turn comes.
[[nodiscard]] Comparison compare_backends(const Recipe& recipe, const Registry& registry,
                                          const CompareSettings& settings, Contender reference,
                                          std::vector<Contender> contenders,
                                          const std::function<void(const std::string&)>& on_start);

}  // namespace lamina
