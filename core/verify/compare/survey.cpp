#include "verify/compare/survey.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "train/profile.hpp"
#include "train/stopwatch.hpp"
#include "verify/compare/diagnosis.hpp"
#include "verify/conformance.hpp"
#include "verify/tensors.hpp"

namespace lamina::verify {
namespace {

/// The seconds that one measurement goes on for.
constexpr double timing_budget = 0.25;

/// Moving the graph's inputs to a device and its outputs back. A training step keeps its gradients there.
double host_transfer_seconds(const Record& record, Device& device) {
  const Graph& graph = record.whole().graph;
  const std::span outputs = std::span(graph.outputs).first(record.trains() ? 1 : graph.outputs.size());
  Index most = 1;
  for (const std::span values : {std::span(graph.inputs), outputs}) {
    for (const NamedValue& each : values) most = std::max(most, storage_bytes(each.value));
  }
  const std::unique_ptr<Buffer> buffer = device.allocate(most);
  std::vector<std::byte> host(most);
  const auto move_all = [&] {
    const Stopwatch clock;
    for (const NamedValue& input : graph.inputs)
      device.upload(record[input.value].bytes, {buffer.get(), 0, storage_bytes(input.value)});
    for (const NamedValue& output : outputs) {
      const Index bytes = storage_bytes(output.value);
      device.download({buffer.get(), 0, bytes}, std::span(host).first(bytes));
    }
    device.finish();
    return clock.seconds();
  };
  return median_seconds(move_all, timing_budget);
}

/// One plan of the whole graph, and its pieces.
class Pass {
 public:
  Pass(const Record& record, Engine& engine, bool fuses, PlanFigures& figures)
      : record_(record), whole_(record.whole()), engine_(engine), fuses_(fuses), figures_(figures) {
    figures.stages.resize(record.stages().size());
  }

  /// Runs the plan untouched, as a user would get it.
  Results run(Costs& costs) {
    const Stopwatch startup;
    const std::unique_ptr<Plan> plan = engine_.compile(whole_.graph, {.optimize = fuses_});
    Results results = run_fragment(whole_, engine_, *plan);
    costs.startup_seconds += startup.seconds();
    costs.memory_bytes = plan->memory_bytes();
    measure_whole(record_, results, figures_);
    time_steps(*plan, costs);
    return results;
  }

  /// Runs the plan again, with each stage's largest result made an output.
  void trace_accumulated_errors() {
    std::map<std::size_t, Value> taps;
    for (const auto& [stage, piece] : pieces_) {
      const Value& main = main_result(piece);
      if (Value& tap = taps.try_emplace(stage, main).first->second; main.size() >= tap.size()) tap = main;
    }
    if (taps.empty()) return;
    Graph tapped = whole_.graph;
    for (const auto& [stage, value] : taps) tapped.output(std::to_string(stage), value);
    const std::unique_ptr<Plan> plan = engine_.compile(std::move(tapped), {.optimize = fuses_});
    plan->run(whole_.feeds);
    for (const auto& [stage, value] : taps)
      figures_.stages[stage].error = relative_error(plan->output(std::to_string(stage)), record_[value]);
    engine_.release_scratch();
  }

  /// Finds each stage's own error. Returns the first fault.
  std::optional<Mismatch> examine_pieces() {
    std::optional<Mismatch> first;
    for (const auto& [stage, piece] : pieces_) {
      const Diagnosis diagnosis = diagnose_piece(record_, piece, engine_, fuses_);
      StageFigures& figures = figures_.stages[stage];
      figures.own_error = std::max(figures.own_error.value_or(0), diagnosis.error);
      figures.is_sensitive = figures.is_sensitive || diagnosis.is_sensitive;
      if (!diagnosis.finding) continue;
      const std::size_t blamed =
          diagnosis.finding->cause == Cause::overflow ? first_too_large(stage, piece) : stage;
      figures_.stages[blamed].fault = diagnosis.finding->cause;
      if (!first) first = narrowed(blamed, piece, *diagnosis.finding);
    }
    return first;
  }

  /// Blames the first stage whose accumulated error is past the limit, or else the last.
  [[nodiscard]] std::optional<Mismatch> examine_whole(Precision precision, std::optional<double> tolerance) {
    const std::optional<Finding> finding = diagnose_whole(record_, figures_, precision, tolerance);
    if (!finding || pieces_.empty()) return {};
    const auto past = std::ranges::find_if(pieces_, [&](const auto& entry) {
      if (finding->stage) return entry.first >= *finding->stage;
      const bool backward = record_.stages()[entry.first].backward;
      const double usual = backward ? gradient_tolerance(precision) : output_tolerance(precision);
      return figures_.stages[entry.first].error > tolerance.value_or(usual);
    });
    const auto& [stage, piece] = past == pieces_.end() ? *pieces_.rbegin() : *past;
    figures_.stages[stage].fault = finding->cause;
    return mismatch(stage, piece, *finding);
  }

 private:
  void time_steps(Plan& plan, Costs& costs) {
    // Training changes the weights on every step, so what is worked out from them is part of its cost.
    const auto touch_weights = [&] {
      if (record_.trains()) engine_.set_state(whole_.states.begin()->first, whole_.states.begin()->second);
    };
    const std::vector<double> seconds = step_seconds(plan, whole_.feeds, timing_budget, touch_weights);
    const std::vector<StepSummary> steps = summarize(plan);
    const std::vector<std::size_t> owners = cut_into_pieces(plan);
    std::map<std::size_t, std::size_t> mains;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const StepSummary& step = steps[i];
      (step.op == "transfer" ? costs.transfer_seconds : costs.compute_seconds) += seconds[i];
      StageFigures& stage = figures_.stages[owners[i]];
      stage.seconds += seconds[i];
      if (step.hoisted) continue;
      costs.multiply_adds += step.multiply_adds;
      std::size_t& main = mains.try_emplace(owners[i], i).first->second;
      if (prominence(step) < prominence(steps[main])) continue;
      main = i;
      stage.kernel = fmt::format("{}: {}{}", step.op, step.variant,
                                 engine_.targets().size() > 1 ? fmt::format(" on {}", step.backend) : "");
    }
  }

  /// Fills `pieces_`, and returns the stage that each step's time counts for.
  std::vector<std::size_t> cut_into_pieces(const Plan& plan) {
    std::vector<Node> nodes;
    for (StepReport& step : plan.steps()) nodes.push_back(std::move(step.node));
    const std::vector<Piece> computed = pieces_of(whole_.graph, nodes);

    // A conversion or a transfer counts for the step that it prepares. A convolution with folded weights has
    // no result of the graph's own, so it goes by its name, as packing does.
    const std::vector<Stage>& stages = record_.stages();
    std::map<std::string, std::size_t> first_stages;
    for (std::size_t i = 0; i < stages.size(); ++i) first_stages.try_emplace(stages[i].layer, i);
    std::vector<std::size_t> owners(nodes.size());
    std::size_t next = stages.size() - 1;
    for (std::size_t i = nodes.size(); i-- > 0;) {
      if (!computed[i].nodes.empty()) next = record_.stage_of(computed[i]);
      const auto named = first_stages.find(nodes[i].layer);
      const bool by_name = computed[i].nodes.empty() && named != first_stages.end() &&
                           (nodes[i].as<Pack>() != nullptr || multiply_adds(nodes[i]) > 0);
      owners[i] = by_name ? named->second : next;
    }

    if (!fuses_) {
      for (const Piece& piece : record_.stage_pieces()) pieces_.emplace(pieces_.size(), piece);
      return owners;
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!computed[i].nodes.empty()) pieces_.emplace(owners[i], computed[i]);
    }
    const std::set<std::size_t> with_steps(owners.begin(), owners.end());
    for (const auto& [stage, piece] : pieces_) {
      for (const std::size_t node : piece.nodes) {
        const std::size_t member = record_.stage_of(node);
        std::optional<std::size_t>& host = figures_.stages[member].fused_into;
        if (!host && !with_steps.contains(member)) host = stage;
      }
    }
    return owners;
  }

  /// Of the layers that a kernel runs together, the first whose values its precision cannot hold.
  [[nodiscard]] std::size_t first_too_large(std::size_t otherwise, const Piece& piece) const {
    const auto found = std::ranges::find_if(piece.nodes, [&](std::size_t at) {
      return record_.peak({{at}}) > largest_number(precision_of(engine_));
    });
    return found == piece.nodes.end() ? otherwise : record_.stage_of(*found);
  }

  /// Blames one node of the piece, if one fails alone.
  [[nodiscard]] Mismatch narrowed(std::size_t stage, const Piece& piece, const Finding& finding) const {
    for (const std::size_t at : piece.nodes) {
      const Piece node{{at}, whole_.graph.nodes[at].outputs};
      const Diagnosis diagnosis = diagnose_piece(record_, node, engine_, false);
      if (diagnosis.finding) return mismatch(record_.stage_of(at), node, *diagnosis.finding);
    }
    Mismatch group = mismatch(stage, piece, finding);
    group.only_fused = fuses_ && finding.cause != Cause::overflow;
    return group;
  }

  [[nodiscard]] Mismatch mismatch(std::size_t stage, const Piece& piece, const Finding& finding) const {
    return {.stage = stage,
            .cause = finding.cause,
            .detail = finding.detail,
            .evidence = record_.fragment(piece)};
  }

  const Record& record_;
  const Fragment& whole_;
  Engine& engine_;
  bool fuses_;
  PlanFigures& figures_;
  std::multimap<std::size_t, Piece> pieces_;  ///< By stage.
};

/// A whole run, less fetching the gradients, which only a comparison does.
double run_seconds(const Record& record, Engine& engine) {
  const Fragment& whole = record.whole();
  Graph graph = whole.graph;
  if (record.trains()) {
    for (const NamedValue& output : std::span(whole.graph.outputs).subspan(1)) {
      const std::string name = "kept " + output.name;
      engine.set_state(name, record[output.value]);
      graph.assign(graph.state(name, output.value.shape, output.value.dtype), output.value);
    }
    graph.outputs.resize(1);
  }
  const std::unique_ptr<Plan> plan = engine.compile(std::move(graph));
  plan->run(whole.feeds);
  const auto run = [&] {
    if (record.trains()) engine.set_state(whole.states.begin()->first, whole.states.begin()->second);
    const Stopwatch clock;
    plan->run(whole.feeds);
    return clock.seconds();
  };
  return median_seconds(run, timing_budget);
}

}  // namespace

Results survey(const Record& record, Engine& engine, std::optional<double> tolerance,
               BackendFigures& figures) {
  Pass fused(record, engine, true, figures.fused);
  Pass unfused(record, engine, false, figures.unfused);
  // The real plan goes first, while the device is as cold as a user would find it.
  Results results = fused.run(figures.costs);
  figures.costs.run_seconds = run_seconds(record, engine);
  figures.costs.transfer_seconds += host_transfer_seconds(record, *engine.targets().front().device);
  Costs unused;
  unfused.run(unused);

  std::optional<Mismatch>& first = figures.mismatch;
  for (Pass* pass : {&unfused, &fused}) {
    pass->trace_accumulated_errors();
    std::optional<Mismatch> found = pass->examine_pieces();
    if (found && (!first || found->stage < first->stage)) first = std::move(found);
  }
  if (!first) first = unfused.examine_whole(figures.precision, tolerance);
  if (!first) {
    first = fused.examine_whole(figures.precision, tolerance);
    if (first) first->only_fused = true;
  }
  return results;
}

}  // namespace lamina::verify
