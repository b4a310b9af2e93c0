#include "cli/comparison_text.hpp"

#include <fmt/format.h>

#include "cli/shell.hpp"
#include "graph/precisions.hpp"

namespace lamina::cli {
namespace {

constexpr Table::Align right = Table::Align::right;

std::string error_text(std::optional<double> error) {
  if (!error) return "";
  return *error == 0 ? "0" : fmt::format("{:.1e}", *error);
}

std::string ms_text(double seconds) { return fmt::format("{:.3f}", 1e3 * seconds); }

void add_figures(std::vector<std::string>& row, const StageFigures& figures) {
  row.insert(row.end(), {!figures.kernel.empty() ? ms_text(figures.seconds) : "", error_text(figures.error),
                         fmt::format("{}{}", figures.is_sensitive && !figures.fault ? "~" : "",
                                     error_text(figures.own_error))});
}

}  // namespace

const char* cause_name(Cause cause) {
  constexpr std::array names = {"overflow", "rounding", "wrong kernel"};
  return names.at(static_cast<std::size_t>(cause));
}

std::string stage_title(const Stage& stage) { return stage.layer + (stage.backward ? " (gradient)" : ""); }

std::string verdict_text(const Comparison& comparison, const BackendFigures& backend) {
  if (!backend.mismatch) return fmt::format("{} agrees with {}", backend.name, comparison.reference);
  const Mismatch& mismatch = *backend.mismatch;
  const Stage& stage = comparison.stages[mismatch.stage];
  return fmt::format("{} first disagrees with {} in {}{}{}; likely cause: {}", backend.name,
                     comparison.reference, stage.backward ? "the gradient of " : "",
                     layer_subject(stage.layer), mismatch.only_fused ? ", only when fused" : "",
                     cause_name(mismatch.cause));
}

std::vector<std::string> remarks(const BackendFigures& backend) {
  std::vector<std::string> lines;
  if (backend.mismatch) lines.push_back(backend.mismatch->detail);
  if (!backend.answers.text.empty()) lines.push_back(backend.answers.text);
  if (backend.mismatch && !backend.mismatch->pins.empty()) {
    const Mismatch& mismatch = *backend.mismatch;
    lines.push_back(
        fmt::format("to pin the layers at fault to {}, {}add: {}", mismatch.pinned_to,
                    mismatch.cause == Cause::wrong_kernel ? "list it among the backends and " : "",
                    shell_word(mismatch.pins)));
  }
  if (backend.is_software_renderer)
    lines.emplace_back("it is a software renderer, so its times say nothing of a GPU");
  return lines;
}

Table layer_table(const Comparison& comparison, const BackendFigures& backend) {
  Table table({{"layer"},
               {"type"},
               {"unfused ms", right},
               {"error", right},
               {"own", right},
               {"fused ms", right},
               {"error", right},
               {"own", right},
               {"fused kernel"},
               {"fault"}});
  for (std::size_t i = 0; i < comparison.stages.size(); ++i) {
    const StageFigures& unfused = backend.unfused.stages[i];
    const StageFigures& fused = backend.fused.stages[i];
    std::vector<std::string> row = {stage_title(comparison.stages[i]), comparison.stages[i].type};
    add_figures(row, unfused);
    add_figures(row, fused);
    row.push_back(fused.fused_into ? fmt::format("with {}", stage_title(comparison.stages[*fused.fused_into]))
                                   : fused.kernel);
    const std::optional<Cause> fault = unfused.fault ? unfused.fault : fused.fault;
    row.emplace_back(fault ? cause_name(*fault) : "");
    table.add(std::move(row));
  }
  return table;
}

Table summary_table(const Comparison& comparison) {
  std::vector<Table::Column> columns = {{"backend"}, {"precision"}, {"agrees"}};
  for (const char* heading : {comparison.trains ? "loss error" : "output error", "start-up ms", "run ms",
                              "compute ms", "transfer ms", "GFLOP/s", "memory"})
    columns.push_back({heading, right});
  if (comparison.trains) columns.insert(columns.begin() + 4, {"gradient error", right});
  columns.push_back({"software renderer"});

  Table table(columns);
  for (const BackendFigures& backend : comparison.backends) {
    const Costs& costs = backend.costs;
    std::vector<std::string> row = {backend.name,
                                    precision_name(backend.precision),
                                    backend.mismatch ? "NO" : "yes",
                                    error_text(backend.fused.output_error),
                                    fmt::format("{:.0f}", 1e3 * costs.startup_seconds),
                                    ms_text(costs.run_seconds),
                                    ms_text(costs.compute_seconds),
                                    ms_text(costs.transfer_seconds),
                                    costs.multiply_adds > 0 ? fmt::format("{:.1f}", costs.gflops()) : "",
                                    bytes_text(costs.memory_bytes),
                                    backend.is_software_renderer ? "yes" : "no"};
    if (comparison.trains) row.insert(row.begin() + 4, error_text(backend.fused.gradient_error));
    table.add(std::move(row));
  }
  return table;
}

void print_comparison(const Comparison& comparison) {
  for (const BackendFigures& backend : comparison.backends) {
    fmt::print("{}\n", printable(backend.name));
    layer_table(comparison, backend).print();
    fmt::print("\n");
  }
  fmt::print("{}\n\n", layer_table_key);
  summary_table(comparison).print();
  fmt::print("\n");
  for (const BackendFigures& backend : comparison.backends) {
    fmt::print("{}\n", printable(verdict_text(comparison, backend)));
    for (const std::string& remark : remarks(backend)) fmt::print("  {}\n", printable(remark));
  }
}

}  // namespace lamina::cli
