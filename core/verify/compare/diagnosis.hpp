#pragma once

#include "train/profile.hpp"
#include "verify/compare/record.hpp"

// Deciding whether a difference from the reference is a fault, and of what kind.

namespace lamina::verify {

struct Finding {
  Cause cause = Cause::wrong_kernel;
  std::string detail;
  std::optional<std::size_t> stage;  ///< For a whole run: the one to blame, if that is known.
};

struct Diagnosis {
  double error = 0;  ///< The worst among the results, but for those that are rounding noise and nothing else.
  bool is_sensitive = false;
  std::optional<Finding> finding;
};

/// Runs a piece between guards, on the reference's inputs.
[[nodiscard]] Diagnosis diagnose_piece(const Record& record, const Piece& piece, Engine& engine, bool fuses);

/// The errors of a run of the whole graph.
void measure_whole(const Record& record, const Results& actual, PlanFigures& figures);

/// The largest error of the outputs that counts as agreement, unless the user gives another.
[[nodiscard]] double output_tolerance(Precision precision);
/// The same for the whole gradient. It is wide, because a rounding that flips a ReLU or the winner of a pool
/// moves the gradient by far more than itself.
[[nodiscard]] double gradient_tolerance(Precision precision);

/// For a run of the whole graph in which no piece is at fault.
[[nodiscard]] std::optional<Finding> diagnose_whole(const Record& record, const PlanFigures& figures,
                                                    Precision precision, std::optional<double> tolerance);

/// Of several steps, the one that ranks highest does the work; the others prepare it.
[[nodiscard]] Index prominence(const StepSummary& step);

/// The largest finite number of that precision.
[[nodiscard]] double largest_number(Precision precision);

}  // namespace lamina::verify
