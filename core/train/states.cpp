#include "train/states.hpp"

#include <fmt/core.h>

#include "model/head.hpp"

namespace lamina {

void States::restore(Snapshot snapshot, const std::filesystem::path& file) {
  stored_ = std::make_shared<StoredWeights>(file, std::move(snapshot.weights));
  restored_ = std::move(snapshot.training);
}

void States::provide(const Network& network, Mode mode) {
  if (tensors_.empty()) begin(network, mode);
  std::map<std::string, const Parameter*> owners;
  for (const Parameter& parameter : network.parameters) {
    owners[parameter.name] = owners[average_name(parameter.name)] = &parameter;
    tensors_.insert(parameter.name);
  }
  // With open axes, a dense layer's weight has another shape for each size.
  if (stored_ && (!loaded_ || loaded_->fresh.empty())) stored_->check(network.parameters);
  for (const auto& [name, value] : network.graph.states) {
    if (states_.insert(name).second) create(name, value, owners[name]);
  }
}

void States::begin(const Network& network, Mode mode) {
  recipe_.initialization.check(network.parameters);
  if (restored_) return;
  stored_ = recipe_.load_weights();
  if (!stored_) return;

  std::set<std::string> heads;
  if (mode == Mode::training) {
    for (const std::size_t head : head_layers(recipe_.description))
      heads.insert(recipe_.description.layers[head].name);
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

HostTensor States::first_value(const Parameter& parameter) const {
  if (stored_ && stored_->fits(parameter)) return stored_->value(parameter);
  HostTensor value = recipe_.initialization.value(parameter, recipe_.seed);
  const std::vector<std::size_t> heads = head_layers(recipe_.description);
  for (std::size_t head = 0; head < heads.size(); ++head) {
    if (recipe_.description.layers[heads[head]].name != parameter.layer) continue;
    const std::optional replaced = stored_ ? std::optional(stored_->value(parameter)) : std::nullopt;
    recipe_.task->start_head(head, value, replaced ? &*replaced : nullptr);
  }
  return value;
}

void States::create(const std::string& name, const Value& value, const Parameter* parameter) {
  auto saved = restored_ ? restored_->extract(name) : NamedTensors::node_type();
  if (saved && saved.mapped().shape == value.shape && saved.mapped().dtype == value.dtype) {
    engine_.set_state(name, std::move(saved.mapped()));
  } else if (parameter != nullptr && !saved) {
    engine_.set_state(name, first_value(*parameter));
  } else if (!restored_ || is_gradient_sum(name)) {
    engine_.set_state(name, HostTensor::zeros(value.shape, value.dtype));
  } else {
    throw Error(Fault::data, fmt::format("{}: the checkpoint has no {} of shape {}", stored_->file().string(),
                                         name, shape_text(value.shape)));
  }
}

Snapshot States::snapshot() const {
  Snapshot all;
  for (const std::string& name : states_) {
    if (!is_gradient_sum(name)) all.training[name] = engine_.state(name);
  }
  for (const std::string& name : tensors_) {
    auto taken = all.training.extract(states_.contains(average_name(name)) ? average_name(name) : name);
    all.weights[name] = std::move(taken.mapped());
  }
  return all;
}

}  // namespace lamina
