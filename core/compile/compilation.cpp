#include "compile/compilation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "graph/regions.hpp"

namespace lamina {

std::vector<Value> Step::reads() const {
  std::vector<Value> values = node.inputs;
  for (const auto& [input, value] : packed) values[input] = value;
  return values;
}

Step Compilation::offer(Node node, int target) const {
  Step step{.node = std::move(node), .target = target};
  const Target& place = targets[target];
  for (const KernelFactory& factory : place.factories) {
    if (factory.op != op_name(step.node)) continue;
    Offer answer = factory.make(step.node, *place.device);
    if (answer.kernel) {
      step.kernel = std::move(answer.kernel);
      step.priority = factory.priority;
      return step;
    }
    step.declined.push_back(fmt::format("{}: {}", place.name, answer.reason));
  }
  if (step.declined.empty()) step.declined.push_back(fmt::format("{}: no kernel for this op", place.name));
  return step;
}

Value Compilation::append_copy(const Value& source, Layout layout, int target, const std::string& layer) {
  Value copy = graph.new_value(source.shape, source.dtype);
  copy.layout = layout;
  Step step = offer(copy_node(source, copy, layer), target);
  if (!step.kernel) {
    throw Error(Fault::backend,
                fmt::format("layer \"{}\" needs a copy from the layout {} to {}; {}", layer,
                            layout_name(source.layout), layout_name(layout), fmt::join(step.declined, "; ")));
  }
  steps.push_back(std::move(step));
  return copy;
}

std::vector<int> Compilation::value_homes() const {
  std::vector<int> by_id(graph.value_count);
  for (const auto& [id, home] : homes) by_id[id] = home;
  for (const Step& step : steps) {
    for (const Value& output : step.node.outputs) by_id[output.id] = step.target;
    if (step.workspace) by_id[step.workspace->id] = step.target;
  }
  return by_id;
}

bool Compilation::can_hoist(const Step& step, Invariants& invariants) const {
  const auto is_state = [&](const Value& output) { return state_writes.contains(output.id); };
  return std::ranges::none_of(step.node.outputs, is_state) && invariants.note(step.node, step.reads());
}

std::vector<Value*> results_of(Graph& graph) {
  std::vector<Value*> results;
  results.reserve(graph.outputs.size() + graph.assignments.size());
  for (NamedValue& output : graph.outputs) results.push_back(&output.value);
  for (Assignment& assignment : graph.assignments) results.push_back(&assignment.next);
  return results;
}

void ReshapeRoots::note(const Node& node) {
  if (node.as<Reshape>() != nullptr) roots_[node.outputs[0].id] = (*this)(node.inputs[0]);
}

int ReshapeRoots::operator()(const Value& value) const {
  const auto found = roots_.find(value.id);
  return found == roots_.end() ? value.id : found->second;
}

Invariants::Invariants(const Graph& graph) {
  for (const Constant& constant : graph.constants) ids_.insert(constant.value.id);
  for (const NamedValue& state : graph.states) ids_.insert(state.value.id);
  for (const Assignment& assignment : graph.assignments) ids_.erase(assignment.state.id);
}

bool Invariants::note(const Node& node, std::span<const Value> reads) {
  if (is_collective(node)) return false;
  if (!std::ranges::all_of(reads, [&](const Value& value) { return contains(value); })) return false;
  for (const Value& output : node.outputs) ids_.insert(output.id);
  return true;
}

bool is_collective(const Node& node) {
  return node.as<CollectiveStart>() != nullptr || node.as<CollectiveWait>() != nullptr;
}

}  // namespace lamina
