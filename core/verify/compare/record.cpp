#include "verify/compare/record.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/core.h>

#include "compile/passes.hpp"
#include "data/shuffle.hpp"
#include "train/benchmark.hpp"
#include "verify/tensors.hpp"

namespace lamina::verify {
namespace {

/// Cuts a training step off after its loss, and appends the gradients alone. Returns how many there are.
std::size_t keep_gradients(Network& network, const Recipe& recipe, const Value& loss) {
  Graph& graph = network.graph;
  std::erase_if(graph.nodes, [&](const Node& node) { return node.outputs[0].id > loss.id; });
  std::erase_if(graph.assignments, [&](const Assignment& write) { return write.next.id > loss.id; });
  graph.outputs = {{loss_name, loss}};
  graph.layer = loss_name;

  std::vector<Value> weights;
  for (const Parameter& parameter : network.parameters) {
    if (parameter.trainable && !recipe.train.freeze.picks(parameter.name)) weights.push_back(parameter.value);
  }
  std::vector<Value> results = gradients(graph, loss, weights);
  for (const Assignment& write : std::exchange(graph.assignments, {})) results.push_back(write.next);
  for (const Value& result : results) graph.output(output_name(graph.outputs.size()), result);
  return weights.size();
}

Feeds feeds_for(const Batch& batch, std::uint64_t seed) {
  Feeds feeds = {{target_name, batch.targets},
                 {partner_target_name, batch.partner_targets},
                 {own_share_name, HostTensor::filled({}, batch.own_share)},
                 {random_key_name, HostTensor::filled({}, random_key(seed, Stream::step, 0), DType::u32)}};
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) feeds[input_feed(i)] = batch.inputs[i];
  return feeds;
}

}  // namespace

Record::Record(const Recipe& recipe, const Registry& registry, const Batch& batch, bool trains,
               Engine& reference)
    : reference_(reference), trains_(trains) {
  const Workload workload{choose_workload(recipe, trains, batch.size()).purpose, batch.shapes()};
  Network network = build_step(recipe, registry, workload);
  int first_backward_id = network.graph.value_count;
  if (trains) {
    const Value loss = std::ranges::find(network.graph.outputs, loss_name, &NamedValue::name)->value;
    gradient_count_ = keep_gradients(network, recipe, loss);
    first_backward_id = loss.id + 1;
  }
  simplify(network.graph);
  network.graph.custom_gradients.clear();
  States(recipe, reference).provide(network, workload.mode());

  whole_ = {.graph = std::move(network.graph), .feeds = feeds_for(batch, recipe.seed)};
  for (const auto& [name, value] : whole_.graph.states) {
    whole_.states[name] = reference.state(name);
    state_names_[value.id] = name;
  }
  for (const Constant& constant : whole_.graph.constants) constants_.insert(constant.value.id);
  run_reference();
  require_finite();
  // What is infinite on purpose has not overflowed.
  std::ranges::replace(peaks_, HUGE_VAL, 0.0);
  find_stages(network.layers, first_backward_id);
}

void Record::run_reference() {
  Graph graph = whole_.graph;
  graph.outputs.clear();
  for (const Node& node : graph.nodes) {
    for (const Value& output : node.outputs) graph.outputs.push_back({std::to_string(output.id), output});
  }
  plan_ = reference_.compile(graph, {.optimize = false});
  plan_->run(whole_.feeds);
  reference_.release_scratch();

  values_.resize(graph.value_count);
  for (const auto& [name, value] : graph.outputs) values_[value.id] = &plan_->output(name);
  for (const auto& [name, value] : graph.inputs) values_[value.id] = &whole_.feeds.at(name);
  for (const auto& [name, value] : graph.states) values_[value.id] = &whole_.states.at(name);
  for (const auto& [value, contents] : whole_.graph.constants) values_[value.id] = &contents;
  for (const HostTensor* tensor : values_)
    peaks_.push_back(tensor != nullptr && tensor->dtype == DType::f32 ? peak_of(*tensor) : 0);
}

/// Kernels may rightly spread a NaN further than the reference does, and it hides any error beside it. An
/// infinity on the way, such as a mask's, does no harm.
void Record::require_finite() const {
  const auto is_broken = [&](const Value& value) { return std::isinf(peaks_[value.id]); };
  const Graph& graph = whole_.graph;
  if (std::ranges::any_of(graph.inputs, is_broken, &NamedValue::value))
    throw Error(Fault::data, "the input has a NaN or an infinity, so the backends cannot be compared on it");
  if (std::ranges::none_of(graph.outputs, is_broken, &NamedValue::value)) return;
  const auto first = std::ranges::find_if(
      graph.nodes, [&](const Node& node) { return std::ranges::any_of(node.outputs, is_broken); });
  throw Error(
      Fault::data,
      fmt::format("even the reference gives a NaN or an infinity{}, so the backends cannot be compared; "
                  "check the weights and the input's scale",
                  first == graph.nodes.end() ? "" : fmt::format(", first in layer \"{}\"", first->layer)));
}

void Record::find_stages(std::span<const LayerSummary> layers, int first_backward_id) {
  const Graph& graph = whole_.graph;
  std::map<std::string, std::string> types;
  for (const LayerSummary& layer : layers) types[layer.name] = layer.type;
  std::map<std::pair<std::string, bool>, std::size_t> places;
  for (const Node& node : graph.nodes) {
    const bool backward = node.outputs[0].id >= first_backward_id;
    const auto [place, is_new] = places.try_emplace({node.layer, backward}, stages_.size());
    if (is_new) {
      stages_.push_back({node.layer, types[node.layer], backward});
      stage_pieces_.emplace_back();
    }
    stage_pieces_[place->second].nodes.push_back(node_stages_.size());
    node_stages_.push_back(place->second);
  }

  std::vector<std::set<std::size_t>> readers(graph.value_count);
  for (const NamedValue& output : graph.outputs) readers[output.value.id].insert(stages_.size());
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    for (const Value& input : graph.nodes[at].inputs) readers[input.id].insert(node_stages_[at]);
  }
  for (std::size_t at = 0; at < graph.nodes.size(); ++at) {
    for (const Value& output : graph.nodes[at].outputs) {
      readers[output.id].erase(node_stages_[at]);
      if (!readers[output.id].empty()) stage_pieces_[node_stages_[at]].results.push_back(output);
    }
  }
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    stages_[i].shape = main_result(stage_pieces_[i]).shape;
    stages_[i].peak = peak(stage_pieces_[i]);
  }
}

std::size_t Record::stage_of(const Piece& piece) const {
  std::optional<std::size_t> main;
  for (const std::size_t at : piece.nodes) {
    const Node& node = whole_.graph.nodes[at];
    const bool ends_chain =
        node.as<Pool>() != nullptr && main && multiply_adds(whole_.graph.nodes[*main]) > 0;
    if (node.as<Map>() == nullptr && node.as<Reshape>() == nullptr && !ends_chain) main = at;
  }
  return node_stages_[main.value_or(piece.nodes.back())];
}

double Record::peak(const Piece& piece) const {
  double most = 0;
  for (const std::size_t at : piece.nodes) {
    for (const Value& input : whole_.graph.nodes[at].inputs) most = std::max(most, peaks_[input.id]);
    for (const Value& output : whole_.graph.nodes[at].outputs) most = std::max(most, peaks_[output.id]);
  }
  return most;
}

Fragment Record::fragment(const Piece& piece) const {
  Fragment part;
  std::map<int, Value> renumbered;
  const auto renumber = [&](const Value& value) {
    return renumbered[value.id] = part.graph.new_value(value.shape, value.dtype);
  };
  const auto declare = [&](const Value& value) {
    if (const auto state = state_names_.find(value.id); state != state_names_.end()) {
      part.graph.states.push_back({state->second, renumber(value)});
      part.states[state->second] = (*this)[value];
    } else if (constants_.contains(value.id)) {
      part.graph.constants.push_back({renumber(value), (*this)[value]});
    } else {
      part.graph.inputs.push_back({input_feed(part.feeds.size()), renumber(value)});
      part.feeds[part.graph.inputs.back().name] = (*this)[value];
    }
  };
  for (const std::size_t at : piece.nodes) {
    Node& node = part.graph.nodes.emplace_back(whole_.graph.nodes[at]);
    for (Value& input : node.inputs) {
      if (!renumbered.contains(input.id)) declare(input);
      input = renumbered.at(input.id);
    }
    for (Value& output : node.outputs) output = renumber(output);
  }
  for (const Value& result : piece.results)
    part.graph.output(output_name(part.graph.outputs.size()), renumbered.at(result.id));
  return part;
}

Results Record::expected(const Piece& piece) const {
  Results results;
  for (const Value& result : piece.results) results.push_back((*this)[result]);
  return results;
}

Results Record::expected() const {
  Results results;
  for (const NamedValue& output : whole_.graph.outputs) results.push_back((*this)[output.value]);
  return results;
}

}  // namespace lamina::verify
