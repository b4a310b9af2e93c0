#include "verify/compare/diagnosis.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "graph/precisions.hpp"
#include "verify/conformance.hpp"
#include "verify/sensitivity.hpp"
#include "verify/tensors.hpp"

namespace lamina::verify {
namespace {

/// A result that rounding alone can move by this share has no true digits, as with the gradient of a bias
/// before a batch norm, which is zero.
constexpr double pure_noise = 0.5;

/// Winograd's transforms make values up to this many times as large as their operands.
constexpr double transform_growth = 100;

std::optional<Finding> overflow_at(double peak, Precision precision) {
  const double largest = largest_number(precision);
  if (peak * transform_growth <= largest) return {};
  return Finding{Cause::overflow,
                 fmt::format("its values reach {:.3g}, and {} holds nothing beyond {:.5g}{}", peak,
                             precision_name(precision), largest,
                             peak > largest ? "" : ", which a kernel's intermediate results can pass")};
}

constexpr double least_normal_half = 0x1p-14;

const Stage* first_underflow(const Record& record, Precision precision) {
  for (std::size_t i = 0; precision == Precision::fp16 && i < record.stages().size(); ++i) {
    const double peak = peak_of(record[main_result(record.stage_pieces()[i])]);
    if (peak > 0 && peak < least_normal_half) return &record.stages()[i];
  }
  return nullptr;
}

/// The first tensor that fixed point clamps.
std::optional<Finding> out_of_range(const Record& record) {
  const Graph& graph = record.whole().graph;
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    const Value& result = graph.nodes[at].outputs[0];
    const auto range = graph.calibration.ranges.find(result.id);
    if (range == graph.calibration.ranges.end()) continue;
    const auto [low, high] = std::ranges::minmax(record[result].values());
    if (low >= range->second.low && high <= range->second.high) continue;
    return Finding{
        Cause::overflow,
        fmt::format("its values run from {:.3g} to {:.3g}, outside its calibrated range of {:.3g} to {:.3g}; "
                    "calibrate on inputs like this one",
                    low, high, range->second.low, range->second.high),
        record.stage_of(at)};
  }
  return {};
}

/// The kernel that does most of a plan's work, as in "conv+map (winograd 4x4) on cpu".
std::string main_kernel(const Plan& plan) {
  const StepSummary main = std::ranges::max(summarize(plan), {}, prominence);
  return fmt::format("{} ({}) on {}", main.op, main.variant, main.backend);
}

/// A device may saturate where it overflows, so the results need not be infinite.
Finding explain(const HostTensor& actual, const HostTensor& expected, double allowed, double peak,
                Precision precision) {
  const ErrorSum error = ErrorSum().add(actual, expected);
  if (error.is_broken() || peak > largest_number(precision)) {
    if (auto overflow = overflow_at(peak, precision)) return *overflow;
  }
  const std::string amount =
      error.is_broken()
          ? "has a NaN or an infinity that the reference has not"
          : fmt::format("is off by {:.2g}, where rounding explains {:.2g}", error.relative(), allowed);
  return {Cause::wrong_kernel, fmt::format("its result {} {}; {}", shape_text(expected.shape), amount,
                                           difference_text(actual, expected))};
}

}  // namespace

Index prominence(const StepSummary& step) {
  if (step.hoisted) return -4;
  constexpr std::array chores = {"copy", "transfer", "reshape"};
  const auto chore = std::ranges::find(chores, step.op) - chores.begin();
  return chore < std::ssize(chores) ? -1 - chore : step.multiply_adds;
}

double largest_number(Precision precision) {
  return precision == Precision::fp16 ? 65504 : std::numeric_limits<float>::max();
}

double output_tolerance(Precision precision) {
  if (precision == Precision::fp32) return 1e-3;
  return precision == Precision::bf16 ? 0.2 : 5e-2;
}

double gradient_tolerance(Precision precision) { return std::max(5e-2, output_tolerance(precision)); }

Diagnosis diagnose_piece(const Record& record, const Piece& piece, Engine& engine, bool fuses) {
  const Fragment fragment = record.fragment(piece);
  const std::unique_ptr<Plan> plan = engine.compile(fragment.graph, {.optimize = fuses, .guard = true});
  const Precision precision = precision_of(engine, plan.get());
  const double tolerance = conformance_tolerance(precision);
  Results actual;
  try {
    actual = run_fragment(fragment, engine, *plan);
  } catch (const Error& error) {
    if (error.fault() != Fault::mismatch) throw;
    return {.error = HUGE_VAL,
            .finding = Finding{Cause::wrong_kernel, fmt::format("{}: {}", main_kernel(*plan), error.what())}};
  }

  Diagnosis diagnosis;
  std::vector<double> allowed;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const HostTensor& expected = record[piece.results[i]];
    const ErrorSum error = ErrorSum().add(actual[i], expected);
    if (error.exceeds(tolerance)) {
      // This costs two more runs of the reference, so only a suspect pays for it.
      if (allowed.empty())
        allowed = allowed_errors(fragment, record.expected(piece), precision, record.reference());
      if (!error.exceeds(allowed[i])) {
        if (record.trains() && allowed[i] > pure_noise) continue;
        diagnosis.is_sensitive = true;
      } else if (!diagnosis.finding) {
        Finding finding = explain(actual[i], expected, allowed[i], record.peak(piece), precision);
        finding.detail = fmt::format("{}: {}", main_kernel(*plan), finding.detail);
        diagnosis.finding = std::move(finding);
      }
    }
    diagnosis.error = std::max(diagnosis.error, error.relative());
  }
  return diagnosis;
}

void measure_whole(const Record& record, const Results& actual, PlanFigures& figures) {
  const std::vector<NamedValue>& outputs = record.whole().graph.outputs;
  for (std::size_t i = 0; i < (record.trains() ? 1 : outputs.size()); ++i)
    figures.output_error =
        std::max(figures.output_error, relative_error(actual[i], record[outputs[i].value]));
  if (!record.trains()) return;
  ErrorSum gradient;
  for (std::size_t i = 1; i <= record.gradient_count(); ++i)
    gradient.add(actual[i], record[outputs[i].value]);
  figures.gradient_error = gradient.relative();
}

std::optional<Finding> diagnose_whole(const Record& record, const PlanFigures& figures, Precision precision,
                                      std::optional<double> tolerance) {
  const bool in_outputs = figures.output_error > tolerance.value_or(output_tolerance(precision));
  const double limit =
      tolerance.value_or(in_outputs ? output_tolerance(precision) : gradient_tolerance(precision));
  const auto error_in = [&](const PlanFigures& run) {
    return in_outputs ? run.output_error : run.gradient_error.value_or(0);
  };
  const double error = error_in(figures);
  if (error <= limit) return {};
  if (auto clamped = precision == Precision::fixed ? out_of_range(record) : std::nullopt) return clamped;
  if (std::isinf(error)) {
    const double peak = std::ranges::max(record.stages(), {}, &Stage::peak).peak;
    if (auto overflow = overflow_at(peak, precision)) return overflow;
  }

  double explained = 0;
  for (const double direction : {1, -1}) {
    if (explained >= error) break;
    PlanFigures disturbed;
    measure_whole(record, disturbed_results(record.whole(), precision, record.reference(), direction),
                  disturbed);
    explained = std::max(explained, error_in(disturbed));
  }
  const char* output = record.trains() ? "the loss" : "the output";
  const std::string amount =
      fmt::format("{} is off by {:.2g}, of {:.2g} allowed, though each layer alone is right",
                  in_outputs ? output : "the gradient", error, limit);
  if (std::isinf(error) || error > explained) {
    return Finding{
        Cause::wrong_kernel,
        fmt::format("{}; rounding explains {:.2g}, so suspect a kernel that fails in place, in reused "
                    "memory or in another layout",
                    amount, explained)};
  }
  // Some networks are chaotic in training mode, on any backend.
  if (record.trains() && !tolerance) return {};
  if (const Stage* faint = first_underflow(record, precision)) {
    return Finding{Cause::rounding,
                   fmt::format("{}; the values of layer \"{}\" underflow, as fp16 loses digits below {:.2g}. "
                               "Scale them up, or use fp32",
                               amount, faint->layer, least_normal_half)};
  }
  return Finding{Cause::rounding, fmt::format("{}; the roundings of {} add up, and here pass the limit",
                                              amount, precision_name(precision))};
}

}  // namespace lamina::verify
