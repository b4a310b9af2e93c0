#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "compile/limits.hpp"
#include "compile/passes.hpp"

namespace lamina {
namespace {

class Placer {
 public:
  Placer(Compilation& compilation, const StateHomes& state_homes) : compilation_(&compilation) {
    for (const NamedValue& state : compilation.graph.states) {
      const auto home = state_homes.find(state.name);
      if (home != state_homes.end()) homes_[state.value.id] = home->second;
      owners_[state.name] = state.name.substr(0, state.name.rfind('.'));
    }
  }

  void place(Node node) {
    roots_.note(node);
    if (node.as<Reshape>() != nullptr) {
      compilation_->steps.push_back({.node = std::move(node)});
      return;
    }
    Step step =
        is_collective(node) ? Step{.node = node, .target = home(node.inputs[0], 0)} : first_taker(node);
    for (Value& input : step.node.inputs) input = brought_to(step.target, input, node.layer);
    for (const Value& output : node.outputs) homes_[output.id] = step.target;
    if (step.kernel && step.node.inputs != node.inputs) {
      // Kernels know their operands by id, and some now have another.
      step.kernel = compilation_->offer(step.node, step.target).kernel;
      if (!step.kernel) refuse(node, {"declined when it was asked again"});
    }
    compilation_->steps.push_back(std::move(step));
  }

  void finish() {
    if (!refusals_.empty()) {
      throw Error(Fault::backend, fmt::format("no backend that you listed runs these nodes:{}", refusals_));
    }
    Graph& graph = compilation_->graph;
    for (auto& [state, next] : graph.assignments) next = brought_to(home(state, home(next, 0)), next, {});
    for (Step& step : compilation_->steps) {
      if (step.node.as<Reshape>() != nullptr) step.target = home(step.node.inputs[0], 0);
    }
    const auto record = [&](const auto& sources) {
      for (const auto& source : sources) compilation_->homes[source.value.id] = home(source.value, 0);
    };
    record(graph.inputs);
    record(graph.states);
    record(graph.constants);
  }

 private:
  /// Whether pins let the node run there. An optimizer's nodes bear a tensor's name, and follow its layer.
  [[nodiscard]] bool may_run(const Node& node, const Target& target) const {
    const auto owner = owners_.find(node.layer);
    const std::string& layer = owner == owners_.end() ? node.layer : owner->second;
    const auto holds = [&](const Target& other) { return other.pinned.contains(layer); };
    return holds(target) || (!target.reserved && std::ranges::none_of(compilation_->targets, holds));
  }

  Step first_taker(const Node& node) {
    std::vector<std::string> declined;
    for (int target = 0; target < std::ssize(compilation_->targets); ++target) {
      if (const Target& place = compilation_->targets[target]; !may_run(node, place)) {
        if (!place.reserved) declined.push_back(place.name + ": the layer is pinned elsewhere");
        continue;
      }
      Step step = compilation_->offer(node, target);
      declined.insert(declined.end(), step.declined.begin(), step.declined.end());
      if (!step.kernel) continue;
      step.declined = std::move(declined);
      return step;
    }
    // Kernels decline a tensor that no buffer holds, and one line on that says more than a list of nodes.
    Step refused{.node = node};
    for (const Value& input : node.inputs) require_buffer(compilation_->targets.back(), refused, input);
    for (const Value& output : node.outputs) require_buffer(compilation_->targets.back(), refused, output);
    refuse(node, declined);
    return refused;
  }

  void refuse(const Node& node, const std::vector<std::string>& reasons) {
    refusals_ += fmt::format("\n  layer \"{}\", {}: {}", node.layer, op_name(node), fmt::join(reasons, "; "));
  }

  /// Where a value lies. A source that has no home yet settles where it is first wanted.
  int home(const Value& value, int wanted) { return homes_.try_emplace(roots_(value), wanted).first->second; }

  Value brought_to(int target, const Value& value, const std::string& layer) {
    if (home(value, target) == target) return value;
    const auto [moved, is_new] = transfers_.try_emplace({value.id, target});
    if (is_new) {
      moved->second = compilation_->graph.new_value(value.shape, value.dtype);
      compilation_->steps.push_back(
          {.node = {Transfer{}, {value}, {moved->second}, layer}, .target = target});
    }
    return moved->second;
  }

  Compilation* compilation_;
  ReshapeRoots roots_;
  std::map<int, int> homes_;
  std::map<std::string, std::string> owners_;       ///< The layer of each state.
  std::map<std::pair<int, int>, Value> transfers_;  ///< By source id and target.
  std::string refusals_;
};

}  // namespace

Compilation place(Graph graph, std::span<const Target> targets, const StateHomes& state_homes) {
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  Compilation compilation{.targets = targets, .graph = std::move(graph)};
  Placer placer(compilation, state_homes);
  for (Node& node : nodes) placer.place(std::move(node));
  placer.finish();
  return compilation;
}

}  // namespace lamina
