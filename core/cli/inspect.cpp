#include <fmt/format.h>

#include "cli/graphviz.hpp"
#include "cli/invocation.hpp"
#include "cli/json.hpp"
#include "cli/text.hpp"
#include "formats/files.hpp"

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

void print_steps(std::span<const InspectedStep> steps) {
  Table table(
      {{"layer"}, {"op"}, {"backend"}, {"variant"}, {"reads"}, {"writes"}, {"shapes"}, {"fused with"}});
  for (const InspectedStep& step : steps) {
    std::vector<std::string> others = step.layers;
    std::erase(others, step.layer);
    table.add({step.layer, step.op + (step.hoisted ? " (hoisted)" : ""), step.backend,
               step.op == "transfer" ? fmt::format("{} from {}", bytes_text(step.bytes), step.source)
                                     : step.variant,
               step.read_layout, step.layout, step.shapes, fmt::to_string(fmt::join(others, ", "))});
  }
  table.print();
}

void print_declines(std::span<const InspectedStep> steps) {
  std::map<std::string, Index> declines;
  for (const InspectedStep& step : steps) {
    for (const std::string& reason : step.declined) ++declines[step.layer + " " + step.op + ": " + reason];
  }
  if (!declines.empty()) fmt::print("\nDeclined by kernels that were asked first:\n");
  for (const auto& [text, count] : declines) {
    fmt::print("  {}{}\n", printable(text), count > 1 ? fmt::format(" ({} times)", count) : "");
  }
}

void print_drawing(const Inspection& inspection) {
  constexpr Table::Align right = Table::Align::right;
  Table table(
      {{"layer"}, {"stored as"}, {"multiply-adds", right}, {"texel fetches", right}, {"passes", right}});
  for (const InspectedStep& step : inspection.steps) {
    if (step.hoisted || step.drawn.passes == 0) continue;
    table.add({step.layer, step.variant, count_or_blank(step.multiply_adds),
               grouped(step.drawn.texel_fetches), grouped(step.drawn.passes)});
  }
  fmt::print("\n");
  table.print();
  fmt::print("\n{} texel fetches in {} passes, with {} of textures\n",
             grouped(inspection.drawn.texel_fetches), grouped(inspection.drawn.passes),
             bytes_text(inspection.texture_bytes));
}

/// Of the steps that run every time.
void print_placement(std::span<const InspectedStep> steps) {
  struct Share {
    Index kernels = 0;
    Index groups = 0;
    Index multiply_adds = 0;
    Index transfers = 0;
    Index bytes = 0;
  };
  std::map<std::string, Share> shares;
  for (const InspectedStep& step : steps) {
    if (step.hoisted) continue;
    Share& share = shares[step.backend];
    ++(step.op == "transfer" ? share.transfers : share.kernels);
    if (step.layers.size() > 1 || step.op.find('+') != std::string::npos) ++share.groups;
    share.multiply_adds += step.multiply_adds;
    share.bytes += step.bytes;
  }
  constexpr Table::Align right = Table::Align::right;
  Table table(
      {{"backend"}, {"kernels", right}, {"fused", right}, {"multiply-adds", right}, {"transfers in"}});
  for (const auto& [backend, share] : shares) {
    table.add(
        {backend, grouped(share.kernels), grouped(share.groups), grouped(share.multiply_adds),
         share.transfers == 0 ? "none" : fmt::format("{}, of {}", share.transfers, bytes_text(share.bytes))});
  }
  table.print();
}

void run(Invocation& call) {
  const auto drawing = call.flags().find<std::filesystem::path>("dot");
  if (drawing && extension_of(*drawing) != ".dot" && extension_of(*drawing) != ".gv")
    call.flags().fail("dot", "the file's name must end in .dot or .gv");
  const Recipe recipe = call.recipe();
  const Workload workload = choose_workload(recipe, call.flags().has("train"), call.count("batch"));
  const Inspection inspection =
      inspect(recipe, call.registry(), call.open(recipe.backends, workload.mode()), workload);
  if (drawing) write_atomically(*drawing, graphviz_text(inspection));
  if (call.json()) {
    print_json(inspection);
    return;
  }
  print_layers(inspection);
  fmt::print("\n");
  print_steps(inspection.steps);
  print_declines(inspection.steps);
  if (inspection.texture_bytes > 0) print_drawing(inspection);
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
                    {"dot", "FILE", "also write the plan as a Graphviz graph"},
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
