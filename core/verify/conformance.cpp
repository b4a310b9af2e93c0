#include "verify/conformance.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>

#include "runtime/ranges.hpp"
#include "verify/cases.hpp"
#include "verify/sensitivity.hpp"
#include "verify/tensors.hpp"

namespace lamina {
namespace {

using verify::Results;
using verify::Trial;

struct PlanKind {
  const char* name;
  CompileOptions options;
};

/// A guarded plan shares no storage, so the plan that users get is run too. It comes last, once the
/// kernels have been seen to stay in bounds.
constexpr std::array plan_kinds = {PlanKind{"fused", {.optimize = true, .guard = true}},
                                   PlanKind{"unfused", {.optimize = false, .guard = true}},
                                   PlanKind{"fused, in shared storage", {.optimize = true, .guard = false}}};

constexpr double timing_budget = 0.02;

double kernel_seconds(const Trial& trial, Engine& engine) {
  const std::unique_ptr<Plan> plan = engine.compile(trial.graph);
  std::ignore = run_fragment(trial, engine, *plan);
  const std::vector<double> steps = verify::step_seconds(*plan, trial.feeds, timing_budget);
  return std::reduce(steps.begin(), steps.end());
}

bool has_renderer(const Engine& engine) {
  return std::ranges::any_of(engine.targets(), [](const Target& target) {
    return dynamic_cast<const Renderer*>(target.device.get()) != nullptr;
  });
}

/// What `lamina calibrate` would store for the case's own data.
std::map<int, Extremes> measured_ranges(verify::Fragment fragment, Engine& reference) {
  std::vector<Value> values;
  for (const Node& node : fragment.graph.nodes)
    values.insert(values.end(), node.outputs.begin(), node.outputs.end());
  RangeMeter meter(fragment.graph, values);
  const std::unique_ptr<Plan> plan = reference.compile(fragment.graph, {.optimize = false});
  for (const auto& [name, contents] : fragment.states) reference.set_state(name, contents);
  for (int run = 0; run < fragment.runs; ++run) {
    plan->run(fragment.feeds);
    meter.note(*plan);
  }
  return meter.ranges();
}

/// One case on its way through the kinds of plan.
class Examination {
 public:
  Examination(const NamedCase& chosen, const CaseEngines& engines, std::uint64_t seed,
              const std::function<void(const std::string&)>& on_stage)
      : build_(chosen.second),
        engines_(engines),
        on_stage_(on_stage),
        trial_(chosen.first, seed, precision_of(*engines.subject)),
        result_{.name = chosen.first} {}

  std::optional<CaseResult> run(const std::vector<std::string>& ops) {
    try {
      build_(trial_);
      const auto is_wanted = [&](const Node& node) { return std::ranges::count(ops, op_name(node)) > 0; };
      if (!ops.empty() && std::ranges::none_of(trial_.graph.nodes, is_wanted)) return {};
      examine();
    } catch (const std::exception& error) {
      const auto* ours = dynamic_cast<const Error*>(&error);
      const bool declined = may_decline_ && ours != nullptr && ours->fault() == Fault::backend;
      result_.verdict = declined ? Verdict::declined : Verdict::failed;
      result_.reason = context_ + error.what();
    } catch (...) {
      result_.verdict = Verdict::failed;
      result_.reason = context_ + "it threw something that is not a std::exception";
    }
    result_.variants.assign(variants_.begin(), variants_.end());
    result_.reached_plugin =
        engines_.reached_plugin != nullptr && std::exchange(*engines_.reached_plugin, false);
    return result_;
  }

 private:
  void examine() {
    if (trial_.audit) {
      on_stage_("checking its gradients");
      trial_.audit(trial_, *engines_.reference);
    }
    if (has_renderer(*engines_.subject)) prepare_for_renderer();
    for (const PlanKind& kind : plan_kinds) run_plan(kind);
    if (engines_.baseline == nullptr) return;
    on_stage_("being timed");
    result_.seconds = kernel_seconds(trial_, *engines_.subject);
    result_.baseline_seconds = kernel_seconds(trial_, *engines_.baseline);
  }

  void prepare_for_renderer() {
    // Some cases count on fp32 storage, and a renderer has none.
    trial_.precision = precision_of(*engines_.subject);
    on_stage_("compiling, to see whether it is declined");
    context_ = fmt::format("{}: ", plan_kinds[0].name);
    std::ignore = engines_.subject->compile(trial_.graph);
    consult_reference();
    const auto is_finite = [](const HostTensor& tensor) { return std::isfinite(peak_of(tensor)); };
    if (!std::ranges::all_of(expected_, is_finite) ||
        !std::ranges::all_of(trial_.feeds, is_finite, &Feeds::value_type::second))
      throw Error(Fault::backend, "a device that only draws has no infinities and no NaNs");
    if (trial_.precision == Precision::fixed)
      trial_.graph.calibration.ranges = measured_ranges(trial_, *engines_.reference);
  }

  void run_plan(const PlanKind& kind) {
    Engine& subject = *engines_.subject;
    context_ = fmt::format("{}: ", kind.name);
    on_stage_(fmt::format("compiling the plan that is {}", kind.name));
    may_decline_ = true;
    const std::unique_ptr<Plan> plan = subject.compile(trial_.graph, kind.options);
    may_decline_ = false;
    std::set<std::string> variants;
    double least_allowed = 0;
    for (const StepReport& step : plan->steps()) {
      if (step.drawn.stores_bytes) least_allowed = byte_storage_tolerance;
      if (!step.variant.empty()) variants.insert(fmt::format("{}: {}", op_name(step.node), step.variant));
    }
    variants_.insert(variants.begin(), variants.end());
    if (expected_.empty()) consult_reference();

    on_stage_(fmt::format("running {}", fmt::join(variants, "; ")));
    const Results actual = run_fragment(trial_, subject, *plan);
    compare(actual, least_allowed);
    if (&kind == plan_kinds.data() && run_fragment(trial_, subject, *plan) != actual) {
      throw Error(Fault::mismatch, "a second run gave other bits");
    }
  }

  void consult_reference() {
    on_stage_("the reference ran");
    expected_ = run_plainly(trial_, *engines_.reference);
    if (trial_.may_be_sensitive) {
      allowed_ = allowed_errors(trial_, expected_, trial_.precision, *engines_.reference);
      return;
    }
    for (const HostTensor& tensor : expected_) {
      const bool real =
          tensor.dtype == DType::f32 || tensor.dtype == DType::f16 || tensor.dtype == DType::bf16;
      allowed_.push_back(real ? conformance_tolerance(trial_.precision) : 0);
    }
  }

  void compare(const Results& actual, double least_allowed) {
    for (std::size_t i = 0; i < expected_.size(); ++i) {
      const ErrorSum error = ErrorSum().add(actual[i], expected_[i]);
      result_.error = std::max(result_.error, error.relative());
      if (!error.exceeds(allowed_[i] > 0 ? std::max(allowed_[i], least_allowed) : 0)) continue;
      throw Error(Fault::mismatch, fmt::format("result {}, {} {}, has a relative error of {:.2g}; {}", i,
                                               dtype_name(expected_[i].dtype), shape_text(expected_[i].shape),
                                               error.relative(), difference_text(actual[i], expected_[i])));
    }
  }

  const verify::BuildCase& build_;
  const CaseEngines& engines_;
  const std::function<void(const std::string&)>& on_stage_;
  Trial trial_;
  CaseResult result_;
  Results expected_;
  std::vector<double> allowed_;
  std::set<std::string> variants_;
  std::string context_;      ///< What starts a reason.
  bool may_decline_ = true;  ///< Whether a backend error now says "I cannot", and not that something broke.
};

}  // namespace

std::vector<NamedCase> choose_cases(const ConformanceOptions& options) {
  verify::CaseTable table(options.seed, options.long_set);
  for (const auto& [name, build] : options.extra) table.add(name, build);
  std::vector<NamedCase> chosen;
  Index matches = 0;
  for (const auto& entry : table.cases()) {
    const auto is_in_name = [&](const std::string& text) {
      return entry.first.find(text) != std::string::npos;
    };
    if (!options.filters.empty() && std::ranges::none_of(options.filters, is_in_name)) continue;
    if (!options.names.empty() && std::ranges::count(options.names, entry.first) == 0) continue;
    if (matches++ % options.shard.count == options.shard.first - 1) chosen.emplace_back(entry);
  }
  return chosen;
}

std::optional<CaseResult> run_case(const NamedCase& chosen, const CaseEngines& engines,
                                   const ConformanceOptions& options,
                                   const std::function<void(const std::string&)>& on_stage) {
  return Examination(chosen, engines, options.seed, on_stage).run(options.ops);
}

Precision precision_of(const Engine& engine, const Plan* plan) {
  const std::vector<StepReport> steps = plan != nullptr ? plan->steps() : std::vector<StepReport>();
  Precision coarsest = Precision::fp32;
  for (const Target& target : engine.targets()) {
    if (plan != nullptr && std::ranges::count(steps, target.name, &StepReport::backend) == 0) continue;
    const Precision precision = target.device->precision();
    // fp16 rounds as tf32 does, in a narrower range.
    if (std::pair(conformance_tolerance(precision), precision) >
        std::pair(conformance_tolerance(coarsest), coarsest))
      coarsest = precision;
  }
  return coarsest;
}

int ConformanceReport::count(Verdict verdict) const {
  return static_cast<int>(std::ranges::count(cases, verdict, &CaseResult::verdict));
}

double ConformanceReport::worst_error() const {
  double worst = 0;
  for (const CaseResult& result : cases) {
    if (result.verdict == Verdict::passed) worst = std::max(worst, result.error);
  }
  return worst;
}

std::map<std::string, int> ConformanceReport::variants() const {
  std::map<std::string, int> counts;
  for (const CaseResult& result : cases) {
    for (const std::string& variant : result.variants) ++counts[variant];
  }
  return counts;
}

bool ConformanceReport::ok() const { return count(Verdict::failed) == 0 && count(Verdict::passed) > 0; }

ConformanceReport check_conformance(Engine& subject, Engine& reference, const ConformanceOptions& options) {
  const std::vector<NamedCase> chosen = choose_cases(options);
  ConformanceReport report{.precision = precision_of(subject)};
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const auto result = run_case(chosen[i], {&subject, &reference}, options, [](const std::string&) {});
    if (!result) continue;
    report.cases.push_back(*result);
    if (options.on_result) options.on_result(*result, i + 1, chosen.size());
  }
  return report;
}

}  // namespace lamina
