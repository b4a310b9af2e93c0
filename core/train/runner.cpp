#include "train/runner.hpp"

#include <algorithm>
#include <cmath>

#include "data/shuffle.hpp"
#include "layers/builtin.hpp"
#include "train/pinning.hpp"

namespace lamina {
namespace {

/// A batch's tensors, under the names of the graph's inputs.
template <class AnyBatch>
auto tensors_of(AnyBatch& batch) {
  std::map<std::string, decltype(&batch.targets), std::less<>> tensors = {
      {target_name, &batch.targets}, {partner_target_name, &batch.partner_targets}};
  for (std::size_t i = 0; i < batch.inputs.size(); ++i) tensors[input_feed(i)] = &batch.inputs[i];
  return tensors;
}

/// Keeps a batch's tensors among the feeds while it lasts.
class Loan {
 public:
  Loan(Batch& batch, Feeds& feeds) {
    for (const auto& [name, tensor] : tensors_of(batch)) pairs_.emplace_back(tensor, &feeds[name]);
    exchange();
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() { exchange(); }

 private:
  void exchange() {
    for (const auto& [own, fed] : pairs_) std::swap(*own, *fed);
  }

  std::vector<std::pair<HostTensor*, HostTensor*>> pairs_;
};

/// The weights of step t, from 1, count decay^(T - t) in the average at step T. Dividing by the sum of those
/// keeps the untrained weights out of it, however short the run.
double average_share(double decay, Index step) { return (1 - decay) / (1 - std::pow(decay, step + 1)); }

}  // namespace

Runner::Runner(const Recipe& recipe, const Registry& registry, std::vector<Target> targets)
    : recipe_(recipe),
      registry_(registry),
      engine_(with_pins(std::move(targets), recipe.description)),
      states_(recipe, engine_) {
  for (const char* name : {learning_rate_name, batch_share_name, own_share_name, average_share_name})
    feeds_[name] = HostTensor::zeros({});
  feeds_[random_key_name] = HostTensor::zeros({}, DType::u32);
}

void Runner::reserve(std::span<const Workload> workloads) {
  // Compiling first finds what is too large before anything is allocated.
  for (const Workload& workload : workloads) compiled(workload);
  for (const Workload& workload : workloads) compiled(workload).plan->reserve();
}

void Runner::rehearse(const Workload& workload) {
  const Network network = build_step(recipe_, registry_, workload);
  Feeds zeros;
  for (const auto& [name, value] : network.graph.inputs) {
    zeros[name] = HostTensor::zeros(value.shape, value.dtype);
  }
  compiled(workload).plan->run(zeros);
}

void Runner::drop_plans() {
  plans_.clear();
  engine_.release_scratch();
}

std::vector<HostTensor> Runner::predict(Batch& batch) { return outputs(run(Purpose::predict, batch)); }

Runner::Scored Runner::score(Batch& batch, const NextBatch& next) {
  const Plan& finished = run(Purpose::score, batch, next);
  Scored scored{.outputs = outputs(finished), .weight = static_cast<double>(batch.size())};
  if (recipe_.train.loss) scored.loss = finished.output(loss_name).at(0);
  if (compiled({Purpose::score, batch.shapes()}).weighs_loss)
    scored.weight = finished.output(loss_weight_name).at(0);
  return scored;
}

double Runner::train(Batch& batch, const StepPart& part, const NextBatch& next) {
  const TrainSettings& settings = recipe_.train;
  feeds_[learning_rate_name].set(0, part.learning_rate);
  feeds_[batch_share_name].set(0, part.share);
  feeds_[own_share_name].set(0, batch.own_share);
  feeds_[average_share_name].set(0, average_share(settings.ema.value_or(0), part.step));
  feeds_[random_key_name].set(
      0, random_key(recipe_.seed, Stream::step, part.step * settings.accumulate + part.place));
  return run(part.purpose, batch, next).output(loss_name).at(0);
}

Runner::Compiled& Runner::compiled(const Workload& workload) {
  const auto kept = std::ranges::find(plans_, workload, &Compiled::workload);
  if (kept != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, kept);
    return plans_.front();
  }
  if (plans_.size() == max_plans) plans_.pop_back();
  Network network = build_step(recipe_, registry_, workload);
  states_.provide(network, workload.mode());
  const bool weighs = std::ranges::count(network.graph.outputs, loss_weight_name, &NamedValue::name) > 0;
  return plans_.emplace_front(Compiled{workload, engine_.compile(std::move(network.graph)), weighs});
}

const Plan& Runner::run(Purpose purpose, Batch& batch, const NextBatch& next) {
  Compiled& entry = compiled({purpose, batch.shapes()});
  if (profiled_runs_ > 0 && entry.profile == nullptr) {
    entry.profile = &profiles_.emplace_back(Profile{summarize(*entry.plan)});
  }
  const auto next_feed = [&](std::string_view name) -> const HostTensor* {
    const Batch* upcoming = next ? next() : nullptr;
    if (upcoming == nullptr) return nullptr;
    const auto tensors = tensors_of(*upcoming);
    const auto found = tensors.find(name);
    if (found == tensors.end()) return nullptr;
    return upcoming == &batch ? &feeds_.find(name)->second : found->second;
  };
  const Loan loan(batch, feeds_);
  if (entry.profile != nullptr && std::ssize(entry.profile->runs) < profiled_runs_) {
    entry.profile->runs.push_back({clock_.seconds(), entry.plan->profile(feeds_)});
  } else {
    entry.plan->run(feeds_, std::cref(next_feed));
  }
  return *entry.plan;
}

std::vector<HostTensor> Runner::outputs(const Plan& plan) const {
  std::vector<HostTensor> tensors(recipe_.description.outputs.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) tensors[i] = plan.output(output_name(i));
  return tensors;
}

}  // namespace lamina
