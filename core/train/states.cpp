#include "train/states.hpp"

#include <fmt/core.h>

#include "train/distributed/agreement.hpp"
#include "train/distributed/rank_copies.hpp"

namespace lamina {

void States::restore(Snapshot snapshot, const std::filesystem::path& file, int ranks) {
  for (auto& [name, tensor] : take_own_copies(snapshot.training, team_.rank(), ranks == team_.size()))
    snapshot.training[name] = std::move(tensor);
  stored_ = std::make_shared<StoredWeights>(file, std::move(snapshot.weights));
  restored_ = std::move(snapshot.training);
}

void States::provide(const Network& network, Mode mode) {
  if (tensors_.empty()) {
    begin(network, mode);
    // Other first weights follow from the config.
    if (stored_ && team_.size() > 1) start_checksum_ = checksum(stored_->tensors());
  }
  std::map<std::string, const Parameter*> owners;
  for (const Parameter& parameter : network.parameters) {
    owners[parameter.name] = owners[average_name(parameter.name)] = &parameter;
    tensors_.insert(parameter.name);
  }
  // With open axes, a dense layer's weight has another shape for each size.
  if (stored_ && (!loaded_ || loaded_->fresh.empty())) stored_->check(network.parameters);
  for (const auto& [name, value] : network.graph.states) {
    if (states_.insert(name).second) engine_.promise_state(name, first_state(name, value, owners));
  }
}

void States::begin(const Network& network, Mode mode) {
  recipe_.initialization.check(network.parameters);
  if (restored_) return;
  stored_ = recipe_.load_weights();
  if (!stored_) return;

  std::set<std::string> heads;
  if (mode == Mode::training) {
    for (const std::size_t head : heads_) heads.insert(recipe_.description.layers[head].name);
  }
  stored_->check(network.parameters, heads);
  LoadedWeights loaded{stored_->file()};
  for (const Parameter& parameter : network.parameters) {
    if (stored_->fits(parameter)) {
      ++loaded.tensors;
      continue;
    }
    if (recipe_.train.freeze.picks(parameter.name)) {
      recipe_.fail({"train", "freeze"},
                   fmt::format("{} starts anew, so it cannot be frozen", parameter.name));
    }
    loaded.fresh.push_back(parameter.name);
  }
  loaded_ = std::move(loaded);
}

LazyTensor States::first_value(const Parameter& parameter) const {
  if (stored_ && stored_->fits(parameter)) return stored_->value(parameter);
  const auto make = [&recipe = recipe_, heads = heads_, stored = stored_, parameter] {
    HostTensor value = recipe.initialization.value(parameter, recipe.seed);
    for (std::size_t head = 0; head < heads.size(); ++head) {
      if (recipe.description.layers[heads[head]].name != parameter.layer) continue;
      const std::optional replaced = stored ? std::optional(stored->value(parameter).get()) : std::nullopt;
      recipe.task->start_head(head, value, replaced ? &*replaced : nullptr);
    }
    return value;
  };
  return LazyTensor::made_by(parameter.value.dtype, parameter.value.shape, make);
}

LazyTensor States::first_whole(const std::string& name, const Value& value, const Parameter* parameter) {
  auto saved = restored_ ? restored_->extract(name) : LazyTensors::node_type();
  if (saved && saved.mapped().shape == value.shape && saved.mapped().dtype == value.dtype)
    return std::move(saved.mapped());
  if (parameter != nullptr && !saved) return first_value(*parameter);
  if (!restored_ || is_gradient_sum(name)) return LazyTensor::zeros(value.shape, value.dtype);
  throw Error(Fault::data, fmt::format("{}: the checkpoint has no {} of shape {}", stored_->file().string(),
                                       name, shape_text(value.shape)));
}

LazyTensor States::first_state(const std::string& name, Value value,
                               const std::map<std::string, const Parameter*>& owners) {
  const auto owner_of = [&](const std::string& state) {
    return owners.contains(state) ? owners.at(state) : nullptr;
  };
  const std::optional<ShardState> part = as_shard_state(name);
  if (!part) return first_whole(name, value, owner_of(name));
  const Shape& whole_shape = owners.at(part->tensor)->value.shape;
  const Shards shards(whole_shape, team_.size());
  // An optimizer may also keep something of another shape for a weight, such as a count.
  if (value.shape != shards.shape()) return first_whole(part->whole, value, nullptr);
  shards_.emplace(name, shards);
  value.shape = whole_shape;
  const LazyTensor whole = engine_.has_state(part->whole)
                               ? engine_.lazy_state(part->whole)
                               : first_whole(part->whole, value, owner_of(part->whole));
  return LazyTensor::holding(shards.cut(whole.get(), team_.rank()));
}

void States::require_same_start() const {
  require_agreement(
      team_,
      {{restored_ ? "the checkpoint" : "the first weights", fmt::format("checksum {:x}", start_checksum_)}},
      Fault::data);
}

Snapshot States::snapshot() const {
  Snapshot all;
  // A shard's name sorts after that of the whole, which may be stale and which it replaces.
  for (const std::string& name : states_) {
    if (is_gradient_sum(name)) continue;
    LazyTensor tensor = engine_.lazy_state(name);
    if (const auto shards = shards_.find(name); shards != shards_.end())
      tensor = LazyTensor::holding(shards->second.join(team_.gathered(tensor.get().bytes), tensor.dtype));
    const std::optional<ShardState> part = as_shard_state(name);
    all.training[part ? part->whole : name] = std::move(tensor);
  }
  LazyTensors copies = combine_copies(all.training, team_);
  for (const std::string& name : tensors_) {
    auto taken = all.training.extract(all.training.contains(average_name(name)) ? average_name(name) : name);
    all.weights[name] = std::move(taken.mapped());
  }
  all.training.merge(copies);
  return all;
}

}  // namespace lamina
