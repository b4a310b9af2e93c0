#include "runtime/replay.hpp"

#include <chrono>

#include <fmt/core.h>

#include "compile/limits.hpp"
#include "runtime/binding.hpp"

namespace lamina {
namespace {

/// The host's side of a transfer or a collective.
struct Staging {
  std::shared_ptr<Message> message = std::make_shared<Message>();
  const Team* team = nullptr;
};

class Replay final : public Plan {
 public:
  Replay(Compilation compilation, MemoryPlan memory, Storage& storage, std::span<const Team> teams)
      : compilation_(std::move(compilation)), memory_(std::move(memory)), storage_(&storage), teams_(teams) {
    for (const Step& step : compilation_.steps) {
      const auto* start = step.node.as<CollectiveStart>();
      if (start != nullptr && (start->group < 0 || start->group >= std::ssize(teams))) {
        throw Error(Fault::backend, fmt::format("layer \"{}\" needs a communicator", step.node.layer));
      }
    }
  }

  void reserve() override {
    // Work that ended early may have announced a batch that it never ran.
    for (const Target& target : compilation_.targets) target.device->finish();
    recovering([&] { allocate(); });
  }

  void run(const Feeds& feeds, const NextFeed& next) override {
    execute(feeds, [&](bool hoisted) {
      if (hoisted) {
        for (std::size_t at = 0; at < actions_.size() && compilation_.steps[at].hoisted; ++at) {
          if (actions_[at]) actions_[at]();
        }
      } else {
        for (const Launches& segment : segments_) segment();
        if (next) prefetch(next);
      }
    });
  }

  std::vector<StepTime> profile(const Feeds& feeds) override {
    std::vector<StepTime> times;
    const auto origin = std::chrono::steady_clock::now();
    execute(feeds, [&](bool hoisted) {
      for (std::size_t at = 0; at < actions_.size(); ++at) {
        const Step& step = compilation_.steps[at];
        if (step.hoisted != hoisted || !actions_[at]) continue;
        const std::chrono::duration<double> start = std::chrono::steady_clock::now() - origin;
        times.push_back({at, start.count(), device(step.target).time(actions_[at])});
      }
    });
    for (StepTime& time : times) {
      const Node& node = compilation_.steps[time.step].node;
      if (node.as<CollectiveStart>() == nullptr) continue;
      const Message& message = *stagings_.at(node.outputs[0].id).message;
      time.in_flight = std::chrono::duration<double>(message.finished - origin).count() - time.start;
    }
    return times;
  }

  [[nodiscard]] const HostTensor& output(std::string_view name) const override {
    const auto found = outputs_.find(name);
    if (found == outputs_.end())
      throw Error(Fault::usage, fmt::format("no run has given an output \"{}\"", name));
    return found->second;
  }

  [[nodiscard]] std::vector<StepReport> steps() const override {
    std::vector<StepReport> reports;
    reports.reserve(compilation_.steps.size());
    for (const Step& step : compilation_.steps) {
      std::string variant = is_staged(step) ? "through the host" : "view";
      if (step.kernel) variant = step.kernel->variant();
      reports.push_back({step.node, compilation_.targets[step.target].name, variant, step.declined,
                         step.hoisted, step.drawn.value_or(DrawCost{})});
    }
    return reports;
  }

  [[nodiscard]] Index memory_bytes() const override {
    Index total = texture_bytes();
    for (int target = 0; target < std::ssize(compilation_.targets); ++target) {
      total += bytes_needed(compilation_, memory_, target);
    }
    return total;
  }

  [[nodiscard]] Index texture_bytes() const override { return compilation_.texture_bytes; }

 private:
  static bool is_staged(const Step& step) {
    return is_collective(step.node) || step.node.as<Transfer>() != nullptr;
  }

  [[nodiscard]] Device& device(int target) const { return *compilation_.targets[target].device; }
  [[nodiscard]] DeviceSpan span_of(const Value& value) const { return (*binding_)[value]; }

  /// `run_steps` runs the hoisted steps if it is given true, and the others if false.
  template <class RunSteps>
  void execute(const Feeds& feeds, RunSteps run_steps) {
    recovering([&] {
      bind();
      binding_->poison_scratch();
      if (const std::uint64_t version = binding_->read_only_version(); hoisted_version_ != version) {
        run_steps(true);
        hoisted_version_ = version;
      }
      upload(feeds);
      binding_->note_assignments();
      run_steps(false);
      for (const auto& [name, value] : compilation_.graph.outputs)
        span_of(value).download(outputs_.at(name).bytes);
      finish();
      binding_->check_guards();
    });
  }

  /// If the work runs out of memory, gives back all but the states, so that a smaller plan has room.
  template <class Work>
  void recovering(Work work) {
    try {
      work();
    } catch (const OutOfMemory& refusal) {
      finish();
      segments_.clear();
      actions_.clear();
      binding_.reset();
      hoisted_version_.reset();
      storage_->release_scratch();
      throw with_needs(refusal, compilation_, memory_);
    }
  }

  void finish() const {
    for (const Target& target : compilation_.targets) target.device->finish();
  }

  void upload(const Feeds& feeds) const {
    for (const auto& [name, value] : compilation_.graph.inputs) {
      const auto feed = feeds.find(name);
      if (feed == feeds.end()) throw Error(Fault::usage, fmt::format("the input \"{}\" was not fed", name));
      require_form(name, feed->second, value.dtype, value.shape);
      span_of(value).upload(feed->second.bytes);
    }
  }

  void prefetch(const NextFeed& next) const {
    for (const auto& [name, value] : compilation_.graph.inputs) {
      if (const HostTensor* feed = next(name)) span_of(value).device->prefetch(feed->bytes);
    }
  }

  void allocate() {
    if (!binding_) binding_ = std::make_unique<Binding>(compilation_, memory_, *storage_);
    if (!binding_->is_stale()) return;
    is_recorded_ = false;
    binding_->follow_scratch();
  }

  void bind() {
    allocate();
    if (is_recorded_) return;
    for (const auto& [name, value] : compilation_.graph.outputs) {
      if (!outputs_.contains(name)) outputs_[name] = HostTensor::zeros(value.shape, value.dtype);
    }
    actions_.clear();
    for (const Step& step : compilation_.steps) actions_.push_back(action_for(step));
    record_segments();
    is_recorded_ = true;
  }

  /// Empty for a view.
  Launches action_for(const Step& step) {
    if (is_staged(step)) return staged_action(step.node);
    if (!step.kernel) return {};
    Arguments arguments;
    for (const Value& input : step.reads()) arguments.inputs.push_back(span_of(input).view);
    for (const Value& output : step.node.outputs) arguments.outputs.push_back(span_of(output).view);
    if (step.workspace) arguments.workspace = span_of(*step.workspace).view;
    return [kernel = step.kernel.get(), arguments] { kernel->run(arguments); };
  }

  Launches staged_action(const Node& node) {
    const DeviceSpan source = span_of(node.inputs[0]);
    const DeviceSpan target = span_of(node.outputs[0]);
    if (node.as<CollectiveWait>() != nullptr) {
      const Staging& staging = stagings_.at(node.inputs[0].id);
      staging.message->receive.resize(target.view.bytes);
      return [staging, target] {
        staging.team->wait(staging.message);
        target.upload(staging.message->receive);
      };
    }
    Staging& staging = stagings_[node.outputs[0].id];
    staging.message->send.resize(source.view.bytes);
    if (const auto* start = node.as<CollectiveStart>()) {
      staging.team = &teams_[start->group];
      return [staging, source, start, dtype = node.inputs[0].dtype] {
        source.download(staging.message->send);
        staging.team->start(staging.message, start->kind, dtype, start->root);
      };
    }
    return [message = staging.message, source, target] {
      source.download(message->send);
      target.upload(message->send);
    };
  }

  /// Each run of kernels on one device is recorded as a whole; the host's own steps lie between them.
  void record_segments() {
    segments_.clear();
    std::vector<Launches> pending;
    int pending_target = 0;
    const auto flush = [&] {
      if (pending.empty()) return;
      segments_.push_back(device(pending_target).record([launches = std::move(pending)] {
        for (const Launches& launch : launches) launch();
      }));
      pending = {};
    };
    for (std::size_t at = 0; at < actions_.size(); ++at) {
      const Step& step = compilation_.steps[at];
      if (step.hoisted || !actions_[at]) continue;
      if (is_staged(step) || step.target != pending_target) flush();
      pending_target = step.target;
      (is_staged(step) ? segments_ : pending).push_back(actions_[at]);
    }
    flush();
  }

  Compilation compilation_;
  MemoryPlan memory_;
  Storage* storage_;
  std::span<const Team> teams_;
  std::unique_ptr<Binding> binding_;
  std::optional<std::uint64_t> hoisted_version_;
  std::map<int, Staging> stagings_;  ///< By the id of the ticket, or of the transfer's result.
  std::vector<Launches> actions_;    ///< One for each step.
  std::vector<Launches> segments_;
  bool is_recorded_ = false;  ///< Whether those two use the buffers as they now lie.
  Feeds outputs_;
};

}  // namespace

std::unique_ptr<Plan> make_replay(Compilation compilation, MemoryPlan memory, Storage& storage,
                                  std::span<const Team> teams) {
  return std::make_unique<Replay>(std::move(compilation), std::move(memory), storage, teams);
}

}  // namespace lamina
