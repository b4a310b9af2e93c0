#include "cli/graphviz.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "cli/text.hpp"

namespace lamina::cli {
namespace {

constexpr std::array fills = {"#d6e6fa", "#fde3cf", "#d8f0dc", "#ead9f7", "#fbf1c4", "#d3f1f2"};

/// Lines as one quoted label. Graphviz gives a meaning to backslashes and to HTML's entities.
std::string label(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    if (!text.empty()) text += "\\n";
    for (const char letter : printable(line)) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter == '&' ? std::string("&amp;") : std::string(1, letter);
    }
  }
  return fmt::format("\"{}\"", text);
}

std::string box(std::size_t index, const InspectedStep& step, const char* fill) {
  if (step.op == "transfer") {
    return fmt::format("  step{} [shape=hexagon, style=filled, fillcolor=\"#eeeeee\", label={}];\n", index,
                       label({fmt::format("{} to {}", step.source, step.backend), bytes_text(step.bytes)}));
  }
  std::vector<std::string> lines = {fmt::to_string(fmt::join(step.layers, " + ")),
                                    fmt::format("{}: {}", step.op, step.variant), step.backend};
  for (const std::string& reason : step.declined) lines.push_back(fmt::format("declined by {}", reason));
  return fmt::format("  step{} [fillcolor=\"{}\", label={}{}];\n", index, fill, label(lines),
                     step.declined.empty() ? "" : ", color=\"#c53030\"");
}

}  // namespace

std::string graphviz_text(const Inspection& inspection) {
  std::string text =
      "digraph plan {\n"
      "  node [shape=box, style=\"filled,rounded\", fontname=\"Helvetica\", fontsize=11, "
      "color=\"#66707e\"];\n"
      "  edge [fontname=\"Helvetica\", fontsize=9, color=\"#66707e\", fontcolor=\"#66707e\"];\n"
      "  ranksep=0.3;\n";
  std::map<std::string, std::size_t> backends;
  std::map<std::string, std::size_t> ends;
  // An oval for one of the graph's inputs or outputs.
  const auto end = [&](const std::string& name) {
    const auto [place, is_new] = ends.try_emplace(name, ends.size());
    if (is_new)
      text += fmt::format("  end{} [shape=oval, style=solid, label={}];\n", place->second, label({name}));
    return fmt::format("end{}", place->second);
  };
  const auto arrow = [&](const Flow& flow, const std::string& head) {
    const std::string tail = flow.step ? fmt::format("step{}", *flow.step) : end(flow.input);
    text += fmt::format(
        "  {} -> {} [label={}];\n", tail, head,
        label({fmt::format(" {} {}", shape_text(flow.value.shape), layout_name(flow.value.layout))}));
  };
  for (std::size_t i = 0; i < inspection.steps.size(); ++i) {
    const InspectedStep& step = inspection.steps[i];
    if (step.hoisted || step.op == "pack") continue;
    text += box(i, step,
                fills.at(backends.try_emplace(step.backend, backends.size()).first->second % fills.size()));
    for (const Flow& flow : step.reads) arrow(flow, fmt::format("step{}", i));
  }
  for (const auto& [name, flow] : inspection.outputs) arrow(flow, end(name));
  return text += "}\n";
}

}  // namespace lamina::cli
