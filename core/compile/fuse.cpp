#include <algorithm>

#include "compile/groups.hpp"
#include "compile/passes.hpp"

namespace lamina {
namespace {

/// Positions in the list of steps.
using Places = std::set<Index>;

/// The most arithmetic instructions that are cheaper to repeat than to store and load.
constexpr Index most_repeated_instructions = 6;

bool is_map(const Node& node) { return node.as<Map>() != nullptr; }

bool takes_epilogue(const Node& node) {
  return node.as<Conv>() != nullptr || node.as<ConvInputGrad>() != nullptr || node.as<Pool>() != nullptr ||
         node.as<PoolGrad>() != nullptr;
}

bool is_cheap(const Program& program) {
  Index work = 0;
  for (const Instruction& instruction : program.instructions) {
    switch (instruction.opcode) {
      case Opcode::input:
      case Opcode::constant:
        break;
      case Opcode::sqrt:
      case Opcode::exp:
      case Opcode::log:
      case Opcode::tanh:
      case Opcode::sigmoid:
      case Opcode::erf:
      case Opcode::divide:
      case Opcode::hash:
        return false;
      default:
        ++work;
    }
  }
  return work <= most_repeated_instructions;
}

/// Whether working a map out in each of its readers moves less memory than storing it. A store counts
/// twice, since a cache line is read before it is written.
bool pays_to_repeat(const Node& map, Index readers) {
  const Index size = map.outputs[0].size();
  const Index streams = std::ranges::count(map.inputs, size, &Value::size);
  return is_cheap(std::get<Map>(map.op).program) && readers * streams < streams + 2 + readers;
}

/// One dy can reach several convolutions, as after a sum of two.
bool are_gradients_of_one_convolution(const Node& input_grad, const Node& weight_grad) {
  return input_grad.inputs[0] == weight_grad.inputs[1] &&
         input_grad.outputs[0].shape == weight_grad.inputs[0].shape &&
         input_grad.as<ConvInputGrad>()->conv == weight_grad.as<ConvWeightGrad>()->conv;
}

/// A map can join the node before it only if its other inputs exist by then, so whatever does not
/// wait for a convolution, such as a reshaped bias, goes first.
void move_preparations_first(Compilation& compilation) {
  std::vector<bool> late(compilation.graph.value_count);
  for (const Step& step : compilation.steps) {
    const Node& node = step.node;
    const bool light = is_map(node) || node.as<Reshape>() != nullptr || node.as<Transfer>() != nullptr;
    const bool waits = std::ranges::any_of(node.inputs, [&](const Value& input) { return late[input.id]; });
    for (const Value& output : node.outputs) late[output.id] = waits || !light;
  }
  std::ranges::stable_partition(compilation.steps,
                                [&](const Step& step) { return !late[step.node.outputs[0].id]; });
}

class Fuser {
 public:
  explicit Fuser(Compilation& compilation)
      : compilation_(&compilation),
        readers_(compilation.graph.value_count),
        producers_(compilation.graph.value_count, before_all) {
    for (const Value* result : results_of(compilation.graph)) readers_[result->id].insert(after_all());
    for (Index at = 0; at < after_all(); ++at) link(at);
  }

  void run() {
    for_each_step([&](Index at) { dissolve(at, Readers::one_map); });
    for_each_step([&](Index at) {
      if (takes_epilogue(node(at))) grow_epilogue(at);
    });
    for_each_step([&](Index at) { dissolve(at, Readers::any); });
    for_each_step([&](Index at) {
      if (is_map(node(at))) grow_epilogue(at);
    });
    for_each_step([&](Index at) { join_gradients(at); });
    join_chains();
    std::erase_if(compilation_->steps, [](const Step& step) { return step.node.outputs.empty(); });
  }

 private:
  enum class Readers : std::uint8_t { one_map, any };

  /// Where sources are made, and where results are read.
  static constexpr Index before_all = -1;
  [[nodiscard]] Index after_all() const { return std::ssize(compilation_->steps); }

  [[nodiscard]] Step& step(Index at) const { return compilation_->steps[at]; }
  [[nodiscard]] const Node& node(Index at) const { return step(at).node; }

  [[nodiscard]] bool share_target(Index at, Index other) const {
    return other != after_all() && step(other).kernel && step(other).target == step(at).target;
  }

  template <class Visit>
  void for_each_step(Visit visit) {
    for (Index at = 0; at < after_all(); ++at) {
      if (step(at).kernel) visit(at);
    }
  }

  void link(Index at) {
    for (const Value& input : node(at).inputs) readers_[input.id].insert(at);
    for (const Value& output : node(at).outputs) producers_[output.id] = at;
  }

  /// An empty step marks one that is gone.
  void replace(Index at, Step replacement = {}) {
    for (const Value& input : node(at).inputs) readers_[input.id].erase(at);
    for (const Value& output : node(at).outputs) producers_[output.id] = before_all;
    step(at) = std::move(replacement);
    link(at);
  }

  /// A step that runs `group` instead of the steps at `members`, if their target takes it.
  [[nodiscard]] std::optional<Step> propose(Group group, const Places& members) const {
    const auto is_needed = [&](const Value& value) {
      return members.contains(producers_[value.id]) && !std::ranges::includes(members, readers_[value.id]);
    };
    const Step& first = step(*members.begin());
    Step proposal = compilation_->offer(assemble(std::move(group), is_needed), first.target);
    const auto outranks = [&](Index member) { return step(member).priority > proposal.priority; };
    if (!proposal.kernel || std::ranges::any_of(members, outranks)) return {};
    proposal.declined = first.declined;
    return proposal;
  }

  /// Runs `group` at `place`, instead of all the `members`, if their target takes it.
  bool merge(Group group, const Places& members, Index place) {
    std::optional<Step> proposal = propose(std::move(group), members);
    if (!proposal) return false;
    for (const Index member : members) replace(member);
    replace(place, std::move(*proposal));
    return true;
  }

  [[nodiscard]] bool can_move_up(Index from, const Places& members) const {
    return share_target(*members.begin(), from) &&
           std::ranges::all_of(node(from).inputs, [&](const Value& input) {
             return producers_[input.id] < *members.begin() || members.contains(producers_[input.id]);
           });
  }

  /// Takes in the maps that follow a step. The largest group is offered first, then smaller ones.
  void grow_epilogue(Index at) {
    std::vector<std::pair<Group, Places>> growth = {{group_of(node(at)), {at}}};
    Places waiting = readers_[node(at).outputs[0].id];
    while (!waiting.empty()) {
      const Index next = waiting.extract(waiting.begin()).value();
      Places members = growth.back().second;
      if (!can_move_up(next, members) || !is_map(node(next))) continue;
      std::optional<Group> group = with_epilogue(growth.back().first, node(next));
      if (!group) continue;
      members.insert(next);
      growth.emplace_back(std::move(*group), std::move(members));
      for (const Value& output : node(next).outputs) waiting.merge(Places(readers_[output.id]));
    }
    while (growth.size() > 1 && !merge(growth.back().first, growth.back().second, at)) growth.pop_back();
  }

  /// Removes a map by working it out in each of its readers.
  void dissolve(Index at, Readers allowed) {
    const Node& map = node(at);
    if (!is_map(map) || map.outputs.size() != 1 || map.as<Map>()->reduces()) return;
    const Places readers = readers_[map.outputs[0].id];
    if (!std::ranges::all_of(readers, [&](Index reader) { return share_target(at, reader); })) return;
    const bool only_maps = std::ranges::all_of(readers, [&](Index reader) { return is_map(node(reader)); });
    if (allowed == Readers::one_map && !only_maps) return;
    if (readers.size() > 1 && (only_maps || !pays_to_repeat(map, std::ssize(readers)))) return;

    std::map<Index, Step> proposals;
    for (const Index reader : readers) {
      std::optional<Group> group = with_prologue(group_of(node(reader)), map);
      std::optional<Step> proposal = group ? propose(std::move(*group), {reader}) : std::nullopt;
      if (!proposal || proposal->priority < step(at).priority) return;
      proposals.emplace(reader, std::move(*proposal));
    }
    for (auto& [reader, proposal] : proposals) replace(reader, std::move(proposal));
    replace(at);
  }

  /// A convolution's two gradients read the same tensor, so one kernel can share that work.
  void join_gradients(Index at) {
    const Node* input_grad = find_part<ConvInputGrad>(node(at));
    if (input_grad == nullptr || node(at).inputs.empty()) return;
    // A group's first input is dy, or one that dy is worked out from.
    for (const Index other : Places(readers_[node(at).inputs[0].id])) {
      if (other <= at || !can_move_up(other, {at})) continue;
      if (find_part<ConvInputGrad>(node(other)) != nullptr) continue;
      const Node* weight_grad = find_part<ConvWeightGrad>(node(other));
      if (weight_grad == nullptr || !are_gradients_of_one_convolution(*input_grad, *weight_grad)) continue;
      Group group = group_of(node(at));
      for (const Node& part : parts_of(node(other))) {
        if (std::ranges::find(group, part) == group.end()) group.push_back(part);
      }
      if (merge(std::move(group), {at, other}, at)) return;
    }
  }

  /// Offers each convolution together with the convolution or pool that reads its result. A backend's chains
  /// are of limited length, so the largest tensors are the first to go.
  void join_chains() {
    std::vector<Value> results;
    for_each_step([&](Index at) {
      if (find_part<Conv>(node(at)) != nullptr) results.push_back(node(at).outputs[0]);
    });
    std::ranges::stable_sort(results, std::greater{}, &Value::size);
    for (const Value& result : results) {
      if (producers_[result.id] != before_all) grow_chain(producers_[result.id]);
    }
  }

  /// Two convolutions may not be worth joining where three are, so a refusal is followed by one more offer.
  void grow_chain(Index at) {
    Group group = group_of(node(at));
    Places members = {at};
    while (members.size() < 3 && node(at).outputs.size() == 1) {
      const Value link = node(at).outputs[0];
      if (readers_[link.id].size() != 1 || !share_target(at, *readers_[link.id].begin())) return;
      at = *readers_[link.id].begin();
      std::optional<Group> longer = with_link(std::move(group), link, node(at));
      if (!longer) return;
      group = std::move(*longer);
      members.insert(at);
      if (merge(group, members, at)) return;
    }
  }

  Compilation* compilation_;
  std::vector<Places> readers_;   ///< By value id.
  std::vector<Index> producers_;  ///< By value id.
};

}  // namespace

void fuse(Compilation& compilation) {
  move_preparations_first(compilation);
  Fuser(compilation).run();
}

}  // namespace lamina
