#include <utility>

#include <boost/pending/disjoint_sets.hpp>

#include "compile/groups.hpp"
#include "compile/passes.hpp"

namespace lamina {
namespace {

/// The core's own steps move plain tensors.
std::optional<Layout> wanted_by(const Step& step, const Value& operand) {
  return step.kernel ? step.kernel->layout(operand) : Layout::plain();
}

bool has_choice(const Value& value) {
  return !same_order(value.shape, Layout::plain(), Layout::channels_last());
}

/// Chooses for values whose producer takes either strided layout. One that is asked for in some layout
/// gets it; the others follow the values that they meet in such kernels, so that those read and write
/// in one order.
class Election {
 public:
  explicit Election(Compilation& compilation)
      : neighbourhoods_(compilation.graph.value_count),
        own_votes_(compilation.graph.value_count),
        shared_votes_(compilation.graph.value_count) {
    for (const NamedValue& input : compilation.graph.inputs) vote(input.value, Layout::plain());
    for (const Value* result : results_of(compilation.graph)) vote(*result, Layout::plain());
    for (const Step& step : compilation.steps) canvass(step);
    for (int id = 0; id < compilation.graph.value_count; ++id) {
      shared_votes_[neighbourhoods_.find_set(id)] += own_votes_[id];
    }
  }

  Layout winner(const Value& value) {
    const Index own = own_votes_[value.id];
    const Index votes = own != 0 ? own : shared_votes_[neighbourhoods_.find_set(value.id)];
    return votes > 0 ? Layout::channels_last() : Layout::plain();
  }

 private:
  void vote(const Value& value, Layout layout) {
    if (has_choice(value))
      own_votes_[value.id] += layout == Layout::channels_last() ? value.size() : -value.size();
  }

  void canvass(const Step& step) {
    int neighbour = -1;
    for (const auto* operands : {&step.node.inputs, &step.node.outputs}) {
      for (const Value& operand : *operands) {
        if (const auto layout = wanted_by(step, operand)) {
          vote(operand, *layout);
        } else if (has_choice(operand)) {
          if (neighbour >= 0) neighbourhoods_.union_set(neighbour, operand.id);
          neighbour = operand.id;
        }
      }
    }
  }

  boost::disjoint_sets_with_storage<> neighbourhoods_;
  // Elements wanted channels-last, less elements wanted otherwise.
  std::vector<Index> own_votes_;
  std::vector<Index> shared_votes_;
};

/// Hands out values in the layouts that are asked for, converting each at most once to each layout.
class Converter {
 public:
  explicit Converter(Compilation& compilation)
      : compilation_(&compilation), homes_(compilation.value_homes()) {}

  Value settle(Value value, Layout layout) {
    value.layout = layouts_[value.id] = layout;
    return value;
  }

  Value in_layout(Value value, std::optional<Layout> wanted, const std::string& layer) {
    value.layout = layouts_[value.id];
    const Layout layout = wanted.value_or(value.layout.strided() ? value.layout : Layout::plain());
    if (same_order(value.shape, value.layout, layout)) {
      value.layout = layout;
      return value;
    }
    const auto [converted, is_new] = conversions_.try_emplace({value.id, layout.channel_block});
    if (is_new) converted->second = compilation_->append_copy(value, layout, homes_[value.id], layer);
    return converted->second;
  }

 private:
  Compilation* compilation_;
  std::vector<int> homes_;
  std::map<int, Layout> layouts_;  ///< A source is plain, which is the default.
  std::map<std::pair<int, Index>, Value> conversions_;
};

}  // namespace

void choose_layouts(Compilation& compilation) {
  Election election(compilation);
  Converter converter(compilation);
  for (Step& step : std::exchange(compilation.steps, {})) {
    Node& node = step.node;
    for (const Value& input : std::vector(node.inputs)) {
      replace_value(node, input.id, converter.in_layout(input, wanted_by(step, input), node.layer));
    }
    for (const Value& output : std::vector(node.outputs)) {
      const Layout layout = wanted_by(step, output).value_or(election.winner(output));
      replace_value(node, output.id, converter.settle(output, layout));
    }
    compilation.steps.push_back(std::move(step));
  }
  for (Value* result : results_of(compilation.graph))
    *result = converter.in_layout(*result, Layout::plain(), {});
}

}  // namespace lamina
