#include "train/runner.hpp"

#include <algorithm>
#include <cmath>

#include <lamina/threads.hpp>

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

Runner::Runner(const Recipe& recipe, const Registry& registry, std::vector<Target> targets, Crew crew)
    : recipe_(recipe),
      registry_(registry),
      crew_(std::move(crew)),
      engine_(with_pins(std::move(targets), recipe.description), crew_.channels()),
      states_(recipe, engine_, crew_.all) {
  for (const char* name : {learning_rate_name, batch_share_name, own_share_name, average_share_name})
    feeds_[name] = HostTensor::zeros({});
  feeds_[random_key_name] = HostTensor::zeros({}, DType::u32);
}

void Runner::reserve(std::span<const Workload> workloads) {
  // Compiling first finds what is too large before anything is allocated.
  const std::vector<std::pair<Workload, Turn>> needed = plans_for(workloads);
  for (const auto& [workload, turn] : needed) compiled(workload, turn);
  for (const auto& [workload, turn] : needed) compiled(workload, turn).plan->reserve();
}

void Runner::forgo_hoisting() {
  hoists_inference_ = std::ranges::any_of(targets(), [](const Target& target) {
    return dynamic_cast<const ThreadedDevice*>(target.device.get()) == nullptr;
  });
}

void Runner::rehearse(const Workload& workload) {
  const Network network = build_step(recipe_, registry_, workload);
  Feeds zeros;
  for (const auto& [name, value] : network.graph.inputs) {
    zeros[name] = HostTensor::zeros(value.shape, value.dtype);
  }
  compiled(workload, {}).plan->run(zeros);
}

void Runner::drop_plans() {
  plans_.clear();
  engine_.release_scratch();
}

std::vector<HostTensor> Runner::predict(Batch& batch) {
  return outputs(run(compiled({Purpose::predict, batch.shapes()}, {seat()}), batch));
}

Runner::Scored Runner::score(Batch& batch, const NextBatch& next) {
  Compiled& entry = compiled({Purpose::score, batch.shapes()}, {seat()});
  const Plan& finished = run(entry, batch, next);
  Scored scored{.outputs = outputs(finished), .weight = static_cast<double>(batch.size())};
  if (recipe_.train.loss) scored.loss = finished.output(loss_name).at(0);
  if (entry.weighs_loss) scored.weight = finished.output(loss_weight_name).at(0);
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
  Workload workload{part.purpose, batch.shapes()};
  for (Shape& shape : workload.batch) shape[0] = part.samples.value_or(shape[0]);
  const Plan& finished =
      run(compiled(workload, turn_for(part.purpose, part.place == 0, lazy_pace_.is_due())), batch, next);
  const double loss = finished.output(loss_name).at(0) * seat().group_size() / seat().ranks;
  if (part.purpose == Purpose::accumulate) return loss;

  const DistributedSettings& distributed = recipe_.distributed;
  if (distributed.strategy == Strategy::lazy) lazy_pace_.note_step(finished, distributed, team());
  if (seat().groups > 1 && (part.step + 1) % distributed.period == 0) run_without_batch(Purpose::average);
  return loss;
}

void Runner::reconcile() {
  if (seat().ranks > 1) run_without_batch(Purpose::reconcile);
}

void Runner::run_without_batch(Purpose purpose) {
  Batch none;
  run(compiled({purpose, trained_batch_}, {seat()}), none);
}

Turn Runner::turn_for(Purpose purpose, bool opens_step, bool lazy_is_due) const {
  const Strategy strategy = recipe_.distributed.strategy;
  const bool is_sharded = strategy == Strategy::sharded && seat().ranks > 1;
  return {seat(), opens_step || !is_sharded,
          lazy_is_due || strategy != Strategy::lazy || purpose == Purpose::accumulate};
}

std::vector<std::pair<Workload, Turn>> Runner::plans_for(std::span<const Workload> workloads) const {
  std::vector<std::pair<Workload, Turn>> plans;
  const auto add = [&](const Workload& workload, const Turn& turn) {
    if (std::ranges::count(plans, std::pair(workload, turn)) == 0) plans.emplace_back(workload, turn);
  };
  for (const Workload& workload : workloads) add(workload, {seat()});
  for (const Workload& workload : workloads) {
    if (workload.mode() == Mode::inference) continue;
    add(workload, turn_for(workload.purpose, recipe_.train.accumulate == 1, false));
    const Shapes& first = trained_batch_.empty() ? workloads[0].batch : trained_batch_;
    if (seat().groups > 1) add({Purpose::average, first}, {seat()});
    if (seat().ranks > 1) add({Purpose::reconcile, first}, {seat()});
  }
  return plans;
}

Runner::Compiled& Runner::compiled(const Workload& workload, const Turn& turn) {
  const auto kept = std::ranges::find_if(
      plans_, [&](const Compiled& entry) { return entry.workload == workload && entry.turn == turn; });
  if (kept != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, kept);
    return plans_.front();
  }
  if (plans_.size() == max_plans) plans_.pop_back();
  Network network = build_step(recipe_, registry_, workload, turn);
  if (workload.mode() == Mode::training && trained_batch_.empty()) trained_batch_ = workload.batch;
  states_.provide(network, workload.mode());
  const bool weighs = std::ranges::count(network.graph.outputs, loss_weight_name, &NamedValue::name) > 0;
  const CompileOptions options{.hoist = hoists_inference_ || workload.mode() == Mode::training};
  return plans_.emplace_front(
      Compiled{workload, turn, engine_.compile(std::move(network.graph), options), weighs});
}

const Plan& Runner::run(Compiled& entry, Batch& batch, const NextBatch& next) {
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
