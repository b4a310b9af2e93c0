#include <fmt/core.h>

#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"

namespace lamina::cli {
namespace {

std::string count_or_blank(Index count) { return count == 0 ? "" : grouped(count); }

void print_layers(const Inspection& inspection) {
  Table table({{"layer"},
               {"type"},
               {"output"},
               {"parameters", Table::Align::right},
               {"multiply-adds", Table::Align::right}});
  for (std::size_t i = 0; i < inspection.inputs.size(); ++i)
    table.add({inspection.inputs[i].name, "", shape_text(inspection.batch[i])});
  for (const LayerSummary& layer : inspection.layers) {
    table.add({layer.name, layer.type, shape_text(layer.output.shape), count_or_blank(layer.parameters),
               count_or_blank(layer.multiply_adds)});
  }
  table.print();
}

void print_placement(std::span<const StepSummary> steps) {
  Table table({{"layer"}, {"op"}, {"backend"}, {"variant"}, {"writes"}, {"shapes"}});
  std::map<std::string, Index> declines;
  for (const StepSummary& step : steps) {
    table.add({step.layer, step.op + (step.hoisted ? " (hoisted)" : ""), step.backend, step.variant,
               step.layout, step.shapes});
    for (const std::string& reason : step.declined) ++declines[step.layer + " " + step.op + ": " + reason];
  }
  table.print();
  if (!declines.empty()) fmt::print("\nDeclined by kernels that were asked first:\n");
  for (const auto& [text, count] : declines) {
    fmt::print("  {}{}\n", printable(text), count > 1 ? fmt::format(" ({} times)", count) : "");
  }
}

void run(Invocation& call) {
  const Recipe recipe = call.recipe();
  const Workload workload = choose_workload(recipe, call.flags().has("train"), call.count("batch"));
  const Inspection inspection =
      inspect(recipe, call.registry(), call.open(recipe.backends, workload.mode()), workload);
  if (call.json()) {
    print_json(inspection);
    return;
  }
  print_layers(inspection);
  fmt::print("\n");
  print_placement(inspection.steps);
  fmt::print("\n{} parameters; {} multiply-adds in the forward pass; {} steps in {} of memory\n",
             grouped(inspection.parameters), grouped(inspection.multiply_adds), inspection.steps.size(),
             bytes_text(inspection.memory_bytes));
}

}  // namespace

Command inspect_command() {
  return {.name = "inspect",
          .operands = {"MODEL"},
          .summary = "Shows a model's layers, costs and memory, and where each step runs.",
          .example = "lamina inspect configs/fashion-mnist.yaml --train",
          .flags = {{"train", nullptr, "show the training step's plan"},
                    flag::batch,
                    flag::weights,
                    flag::size,
                    flag::backend,
                    flag::precision,
                    flag::threads,
                    flag::seed},
          .run = run};
}

}  // namespace lamina::cli
