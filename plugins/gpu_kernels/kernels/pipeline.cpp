#include "kernels/pipeline.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/ranges.h>

namespace lamina::gpu {
namespace {

/// Building and timing the candidates takes seconds, which one picture through a network would never repay.
constexpr Index work_worth_tuning = Index{1} << 28;
constexpr int timing_rounds = 3;

class Packer final : public Kernel {
 public:
  explicit Packer(Pipeline pipeline) : pipeline_(std::move(pipeline)) {}

  [[nodiscard]] std::string variant() const override { return "pack"; }
  Resources prepare(const Node& /*node*/) override { return pipeline_.take_resources(); }
  void run(const Arguments& arguments) override { pipeline_.run(arguments); }

 private:
  Pipeline pipeline_;
};

}  // namespace

Slot Pipeline::reserve(std::string_view what, Index bytes) {
  require_bindable(profile(), what, bytes / 4, bytes);
  const Slot slot{.kind = Slot::Kind::workspace, .offset = resources_.workspace_bytes, .bytes = bytes};
  resources_.workspace_bytes += round_up(bytes, std::max<Index>(device_->alignment(), 64));
  if (resources_.workspace_bytes > profile().memory.buffer_bytes) {
    throw OverLimit(fmt::format("a workspace of {} bytes is over the device's limit of {} bytes a buffer",
                                resources_.workspace_bytes, profile().memory.buffer_bytes));
  }
  return slot;
}

Tensor Pipeline::temporary(Tensor tensor) {
  tensor.slot = reserve("an intermediate tensor", tensor.slot.bytes);
  return tensor;
}

Tensor Pipeline::table(std::vector<std::int32_t> entries) {
  Tensor tensor = Tensor::dense({std::ssize(entries)}, DType::u32);
  require_bindable(profile(), "a table of taps", std::ssize(entries), tensor.slot.bytes);
  tensor.slot.kind = Slot::Kind::table;
  table_entries_ = std::move(entries);
  return tensor;
}

Tensor Pipeline::pack(std::size_t input, Tensor packed,
                      const std::function<void(Pipeline&, const Tensor&)>& plan) {
  require_bindable(profile(), "a packed tensor", packed.slot.bytes * 8 / byte_count(packed.dtype, 8),
                   packed.slot.bytes);
  Pipeline packer(*device_, use_);
  packed.slot = {.kind = Slot::Kind::output, .bytes = packed.slot.bytes};
  plan(packer, packed);
  resources_.packings.push_back({input, packed.slot.bytes, std::make_unique<Packer>(std::move(packer))});
  packed.slot = {.kind = Slot::Kind::input, .index = input, .bytes = packed.slot.bytes};
  return packed;
}

Launch Pipeline::finish(Source source, Index groups) {
  return std::move(source).finish(
      groups, [this](Index bytes) { return reserve("a block for surplus bindings", bytes); });
}

Pipeline::Ready Pipeline::ready(Launch launch, std::string name) {
  std::shared_ptr<Program> program = device_->program(std::exchange(launch.program, {}));
  return {std::move(name), std::move(launch), std::move(program)};
}

void Pipeline::add(Launch launch) {
  if (use_ == Use::real) stages_.push_back({.choices = {ready(std::move(launch))}});
}

void Pipeline::add_fastest(const std::vector<Candidate>& candidates, Index work) {
  Launch first = candidates.front().make();
  const Scope scope = device_->settings().tune;
  // Without a cache, every start would pay for the timing again.
  const bool tunes =
      scope == Scope::large ? work >= work_worth_tuning && device_->cache().enabled() : scope == Scope::all;
  if (use_ == Use::rehearsal || !tunes || candidates.size() == 1) return add(std::move(first));

  Stage stage{.tuning_key = fmt::format("tuning {} {}", first.sizes, first.program.text)};
  const auto known =
      std::ranges::find(candidates, device_->recall_winner(stage.tuning_key), &Candidate::name);
  if (known != candidates.end()) return add(known == candidates.begin() ? std::move(first) : known->make());

  stage.choices.push_back(ready(std::move(first), candidates.front().name));
  for (const Candidate& other : std::span(candidates).subspan(1)) {
    stage.choices.push_back(ready(other.make(), other.name));
  }
  stages_.push_back(std::move(stage));
}

Resources Pipeline::take_resources() { return std::exchange(resources_, {}); }

BufferView Pipeline::view_of(const Slot& slot, const Arguments& arguments) const {
  BufferView whole{.buffer = table_.get()};
  if (slot.kind == Slot::Kind::input) whole = arguments.inputs[slot.index];
  if (slot.kind == Slot::Kind::output) whole = arguments.outputs[slot.index];
  if (slot.kind == Slot::Kind::workspace) whole = arguments.workspace;
  return {whole.buffer, whole.offset + slot.offset, slot.bytes};
}

void Pipeline::start(const Ready& ready, const Arguments& arguments) {
  const auto copy = [&](const std::vector<Move>& moves) {
    for (const Move& move : moves) device_->copy(view_of(move.from, arguments), view_of(move.to, arguments));
  };
  views_.clear();
  for (const Slot& slot : ready.launch.tensors) views_.push_back(view_of(slot, arguments));
  copy(ready.launch.before);
  device_->launch(*ready.program, views_, ready.launch.sizes, ready.launch.groups);
  copy(ready.launch.after);
}

std::size_t Pipeline::fastest(const Stage& stage, const Arguments& arguments) {
  // An earlier layer of the same shape may have been timed since this one was planned.
  const auto known = std::ranges::find(stage.choices, device_->recall_winner(stage.tuning_key), &Ready::name);
  if (known != stage.choices.end()) return known - stage.choices.begin();

  // The first round also builds the programs, so it is never the best.
  std::vector<double> seconds(stage.choices.size(), std::numeric_limits<double>::infinity());
  for (int round = 0; round < timing_rounds; ++round) {
    for (std::size_t i = 0; i < seconds.size(); ++i) {
      if (round > 0 && std::isinf(seconds[i])) continue;
      try {
        seconds[i] = std::min(seconds[i], device_->time([&] { start(stage.choices[i], arguments); }));
      } catch (const Error&) {
        // A driver may refuse a tile that needs many registers. If it refuses all, the first is run and says
        // why.
        seconds[i] = std::numeric_limits<double>::infinity();
      }
    }
  }
  const std::size_t best = std::ranges::min_element(seconds) - seconds.begin();
  if (std::isfinite(seconds[best])) device_->remember_winner(stage.tuning_key, stage.choices[best].name);
  return best;
}

void Pipeline::run(const Arguments& arguments) {
  device_->start_kernel(arguments);
  if (!table_entries_.empty()) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(table_entries_));
    table_ = device_->allocate(std::ssize(bytes));
    device_->upload(bytes, {table_.get(), 0, std::ssize(bytes)});
    table_entries_ = std::vector<std::int32_t>();
  }
  for (Stage& stage : stages_) {
    if (stage.choices.size() > 1) stage = {.choices = {stage.choices[fastest(stage, arguments)]}};
    start(stage.choices.front(), arguments);
  }
}

}  // namespace lamina::gpu
