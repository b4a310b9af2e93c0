#include <algorithm>

#include "compile/passes.hpp"
#include "compile/views.hpp"

namespace lamina {
namespace {

/// Who makes and who last reads the storage of each value, seen through reshapes.
struct Uses {
  ReshapeRoots root;
  std::map<int, std::pair<std::size_t, Value>> producers;
  std::map<int, std::size_t> last_readers;

  explicit Uses(const std::vector<Step>& steps) {
    for (std::size_t at = 0; at < steps.size(); ++at) {
      const Node& node = steps[at].node;
      root.note(node);
      if (node.as<Reshape>() != nullptr) continue;
      for (const Value& input : node.inputs) last_readers[root(input)] = at;
      for (const Value& output : node.outputs) producers[output.id] = {at, output};
    }
  }
};

bool can_write_in_place(const Compilation& compilation, const Uses& uses, const Assignment& assignment) {
  if (compilation.state_writes.contains(uses.root(assignment.next))) return false;
  const auto& producer = uses.producers.at(uses.root(assignment.next));
  const auto last_reader = uses.last_readers.find(assignment.state.id);
  if (last_reader == uses.last_readers.end() || last_reader->second < producer.first) return true;
  const Node& node = compilation.steps[producer.first].node;
  return last_reader->second == producer.first && std::ranges::all_of(node.inputs, [&](const Value& input) {
           return uses.root(input) != assignment.state.id || can_overwrite(node, input, producer.second);
         });
}

}  // namespace

void order_writes(Compilation& compilation) {
  const auto copied = [&](const Value& value, int target) {
    return compilation.append_copy(value, Layout::plain(), target, {});
  };
  std::set<int> assigned;
  for (const Assignment& assignment : compilation.graph.assignments) assigned.insert(assignment.state.id);

  // Afterwards every assigned value has a step that makes it, and no result is a state about to change.
  const Uses before(compilation.steps);
  for (auto& [name, value] : compilation.graph.outputs) {
    if (assigned.contains(before.root(value)))
      value = copied(value, compilation.homes.at(before.root(value)));
  }
  for (auto& [state, next] : compilation.graph.assignments) {
    if (!before.producers.contains(before.root(next))) next = copied(next, compilation.homes.at(state.id));
  }

  const Uses uses(compilation.steps);
  for (Assignment& assignment : compilation.graph.assignments) {
    if (!can_write_in_place(compilation, uses, assignment)) {
      assignment.next = copied(assignment.next, compilation.homes.at(assignment.state.id));
    }
    compilation.state_writes[uses.root(assignment.next)] = assignment.state;
  }
}

}  // namespace lamina
