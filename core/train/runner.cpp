#include "train/runner.hpp"

#include <algorithm>

#include "data/shuffle.hpp"

namespace lamina {

Runner::Runner(const Recipe& recipe, const Registry& registry, std::vector<Target> targets)
    : recipe_(recipe), registry_(registry), stored_(recipe.weights), engine_(std::move(targets)) {
  feeds_[learning_rate_name] = HostTensor::zeros({});
  feeds_[random_key_name] = HostTensor::zeros({}, DType::u32);
}

std::vector<HostTensor> Runner::predict(Batch& batch) { return outputs(run(Purpose::predict, batch)); }

Runner::Scored Runner::score(Batch& batch) {
  const Plan& finished = run(Purpose::score, batch);
  return {outputs(finished), finished.output(loss_name).at(0)};
}

double Runner::train(Batch& batch, Index step, double learning_rate, Purpose purpose) {
  feeds_[learning_rate_name].set(0, learning_rate);
  feeds_[random_key_name].set(0, random_key(recipe_.seed, Stream::step, step));
  return run(purpose, batch).output(loss_name).at(0);
}

NamedTensors Runner::weights() const {
  NamedTensors tensors;
  for (const std::string& name : parameter_names_) tensors[name] = engine_.state(name);
  return tensors;
}

Runner::Compiled& Runner::compiled(Purpose purpose, const Shape& batch) {
  const auto kept = std::ranges::find_if(
      plans_, [&](const Compiled& entry) { return entry.purpose == purpose && entry.batch == batch; });
  if (kept != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, kept);
    return plans_.front();
  }
  if (plans_.size() == max_plans) plans_.pop_back();
  Network network = build_step(recipe_, registry_, batch, purpose);
  create_states(network);
  return plans_.emplace_front(Compiled{purpose, batch, engine_.compile(std::move(network.graph))});
}

void Runner::create_states(const Network& network) {
  if (stored_) stored_->check(network.parameters);
  for (const Parameter& parameter : network.parameters) {
    if (!parameter_names_.insert(parameter.name).second) continue;
    engine_.set_state(parameter.name,
                      stored_ ? stored_->value(parameter) : initial_value(parameter, recipe_.seed));
  }
  // What is left is the optimizer's memory.
  for (const auto& [name, value] : network.graph.states) {
    if (!engine_.has_state(name)) engine_.set_state(name, HostTensor::zeros(value.shape, value.dtype));
  }
}

const Plan& Runner::run(Purpose purpose, Batch& batch) {
  Compiled& entry = compiled(purpose, batch.inputs.shape);
  if (profiled_runs_ > 0 && entry.profile == nullptr) {
    entry.profile = &profiles_.emplace_back(Profile{summarize(*entry.plan)});
  }
  const auto exchange_with_feeds = [&] {
    std::swap(batch.inputs, feeds_[input_name]);
    std::swap(batch.targets, feeds_[target_name]);
  };
  exchange_with_feeds();
  if (entry.profile != nullptr && std::ssize(entry.profile->runs) < profiled_runs_) {
    entry.profile->runs.push_back({clock_.seconds(), entry.plan->profile(feeds_)});
  } else {
    entry.plan->run(feeds_);
  }
  exchange_with_feeds();
  return *entry.plan;
}

std::vector<HostTensor> Runner::outputs(const Plan& plan) const {
  std::vector<HostTensor> tensors(recipe_.description.outputs.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i] = plan.output(output_name(i));
  return tensors;
}

}  // namespace lamina
