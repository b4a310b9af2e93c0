#include "compile/groups.hpp"

#include <algorithm>

#include "graph/formulas.hpp"

namespace lamina {
namespace {

bool is_read_in(std::span<const Node> group, const Value& value) {
  return std::ranges::any_of(group, [&](const Node& node) { return contains(node.inputs, value); });
}

/// Whether a map before this input can run as the node reads it.
bool takes_prologue(const Node& node, std::size_t input) {
  if (node.as<ConvWeightGrad>() != nullptr) return true;
  return input == 0 &&
         (node.as<Conv>() != nullptr || node.as<ConvInputGrad>() != nullptr || node.as<Pool>() != nullptr);
}

/// The formulas of `reader` with those of `producer` in place of its outputs. There are none if the
/// two run over different domains, or if storing such an output would reduce or round it.
std::optional<std::vector<Expr>> inlined_formulas(const Node& producer, const Node& reader) {
  const Map& map = std::get<Map>(producer.op);
  if (map.domain != std::get<Map>(reader.op).domain) return {};
  const std::vector<Expr> formulas = formulas_of(producer);
  Substitutions substitutions;
  for (std::size_t i = 0; i < formulas.size(); ++i) {
    const Value& output = producer.outputs[i];
    if (!contains(reader.inputs, output)) continue;
    const bool exact = output.dtype == DType::f32 || output.dtype == DType::u32;
    if (map.reducers[i] != Reducer::none || !exact) return {};
    substitutions.emplace(output.id, formulas[i]);
  }
  return formulas_of(reader, substitutions);
}

/// Makes `first` give the outputs of `second` too, if one pass can.
bool merge_maps(Node& first, const Node& second) {
  Map& merged = std::get<Map>(first.op);
  const Map& added = std::get<Map>(second.op);
  if (merged.reduces() && added.reduces() && merged.axes != added.axes) return false;
  const auto added_formulas = inlined_formulas(first, second);
  if (!added_formulas) return false;

  std::vector<Expr> formulas = formulas_of(first);
  formulas.insert(formulas.end(), added_formulas->begin(), added_formulas->end());
  set_formulas(first, formulas);
  if (added.reduces()) merged.axes = added.axes;
  merged.reducers.insert(merged.reducers.end(), added.reducers.begin(), added.reducers.end());
  first.outputs.insert(first.outputs.end(), second.outputs.begin(), second.outputs.end());
  return true;
}

}  // namespace

Group group_of(const Node& node) {
  const std::span<const Node> parts = parts_of(node);
  return {parts.begin(), parts.end()};
}

Node assemble(Group group, const ValueTest& is_needed) {
  for (Node& node : group) {
    if (node.as<Map>() == nullptr) continue;
    prune_outputs(node, [&](const Value& value) { return is_needed(value) || is_read_in(group, value); });
  }
  if (group.size() == 1) return group.front();

  Node fused;
  std::vector<Value> made;
  for (const Node& node : group) {
    // A chain goes by its last convolution.
    if (multiply_adds(node) > 0 || (node.as<Map>() == nullptr && fused.layer.empty()))
      fused.layer = node.layer;
    for (const Value& input : node.inputs) {
      if (!contains(made, input) && !contains(fused.inputs, input)) fused.inputs.push_back(input);
    }
    made.insert(made.end(), node.outputs.begin(), node.outputs.end());
  }
  std::ranges::copy_if(made, std::back_inserter(fused.outputs), is_needed);
  fused.op = Fused{std::move(group)};
  return fused;
}

void prune_outputs(Node& map, const ValueTest& is_needed) {
  if (std::ranges::all_of(map.outputs, is_needed)) return;
  Map& op = std::get<Map>(map.op);
  std::vector<Expr> formulas = formulas_of(map);
  for (Index i = std::ssize(formulas) - 1; i >= 0; --i) {
    if (is_needed(map.outputs[i])) continue;
    formulas.erase(formulas.begin() + i);
    map.outputs.erase(map.outputs.begin() + i);
    op.reducers.erase(op.reducers.begin() + i);
  }
  if (!op.reduces()) op.axes.clear();
  set_formulas(map, formulas);
}

std::optional<Group> with_epilogue(Group group, const Node& map) {
  Node& last = group.back();
  if (last.as<Map>() != nullptr) {
    if (!merge_maps(last, map)) return {};
  } else {
    if (std::get<Map>(map.op).domain != last.outputs[0].shape) return {};
    group.push_back(map);
  }
  return group;
}

std::optional<Group> with_prologue(Group group, const Node& map) {
  bool read_directly = false;
  for (Node& node : group) {
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      if (node.inputs[input] != map.outputs[0]) continue;
      if (node.as<Map>() != nullptr) {
        const auto formulas = inlined_formulas(map, node);
        if (!formulas) return {};
        set_formulas(node, *formulas);
      } else {
        if (!takes_prologue(node, input)) return {};
        read_directly = true;
      }
    }
  }
  if (read_directly) group.insert(group.begin(), map);
  return group;
}

std::optional<Group> with_link(Group group, const Value& link, const Node& next) {
  const std::span<const Node> rest = parts_of(next);
  const bool slides = rest[0].as<Conv>() != nullptr || rest[0].as<Pool>() != nullptr;
  const auto is_pool = [](const Node& node) { return node.as<Pool>() != nullptr; };
  if (!slides || rest[0].inputs[0] != link || std::ranges::any_of(group, is_pool)) return {};
  const auto* map = group.back().as<Map>();
  if ((map != nullptr && map->reduces()) || std::ranges::count(rest[0].inputs, link) > 1 ||
      is_read_in(rest.subspan(1), link))
    return {};
  group.insert(group.end(), rest.begin(), rest.end());
  return group;
}

void replace_value(Node& node, int id, const Value& replacement) {
  for (std::vector<Value>* values : {&node.inputs, &node.outputs}) {
    std::ranges::replace(*values, id, replacement, &Value::id);
  }
  if (auto* fused = std::get_if<Fused>(&node.op)) {
    for (Node& part : fused->nodes) replace_value(part, id, replacement);
  }
}

}  // namespace lamina
