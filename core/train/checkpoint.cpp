#include "train/checkpoint.hpp"

namespace lamina {
namespace {

constexpr const char* trace_name = ":loss_trace";
constexpr Index trace_columns = sizeof(TracePoint) / sizeof(float);

Setting setting_of(const std::map<std::string, std::string>& texts) {
  Setting map = Setting::map();
  for (const auto& [key, text] : texts) map.items.emplace_back(Setting::string(text)).key = key;
  return map;
}

std::map<std::string, std::string> texts_in(const Options& section) {
  std::map<std::string, std::string> texts;
  for (const Setting& item : section.resolved().items) texts[item.key] = item.text;
  return texts;
}

/// Calls `visit` with the key and the place of each number, so that writing and reading cannot disagree.
template <class State, class Visit>
void each_number(State& state, const Visit& visit) {
  visit("step", state.step);
  visit("validated_step", state.validated_step);
  visit("loss_total", state.epoch_loss.total);
  visit("loss_weight", state.epoch_loss.weight);
  visit("loss_samples", state.epoch_loss.samples);
  visit("best_epoch", state.best_epoch);
  visit("best_merit", state.best_merit);
  visit("best_loss", state.best_loss);
  visit("metrics_rows", state.metrics_rows);
  visit("event_bytes", state.event_bytes);
}

/// The same for those that are left out of a checkpoint while they have their first values.
template <class State, class Visit>
void each_optional_number(State& state, const Visit& visit) {
  const RunState first;
  visit("ranks", state.ranks, first.ranks);
  visit("reconciled_step", state.reconciled_step, first.reconciled_step);
  visit("lazy_interval", state.lazy.interval, first.lazy.interval);
  visit("lazy_waited", state.lazy.waited, first.lazy.waited);
}

}  // namespace

void add_run_state(ModelFile& model, const RunState& state, LazyTensors training) {
  Setting& progress = model.progress = Setting::map();
  each_number(state, [&](const char* key, auto number) {
    progress.set(key, Setting::number(static_cast<double>(number)));
  });
  each_optional_number(state, [&](const char* key, auto number, auto first) {
    if (number != first) progress.set(key, Setting::number(static_cast<double>(number)));
  });
  progress.set("data", Setting::string(state.data));
  progress.set("devices", Setting::strings(state.devices));
  progress.set("choices", setting_of(state.choices));
  progress.set("settings", setting_of(state.settings));

  const auto bytes = std::as_bytes(std::span(state.trace));
  training[trace_name] = LazyTensor::holding(
      {DType::f32, {std::ssize(state.trace), trace_columns}, {bytes.begin(), bytes.end()}});
  model.training_state = std::move(training);
}

Checkpoint read_checkpoint(const std::filesystem::path& file, const Registry& registry) {
  auto [model, weights] = open_model_file(file, registry);
  auto trace = model.training_state.extract(trace_name);
  if (!trace) {
    throw Error(
        Fault::data,
        file.string() +
            ": it holds a model, but not the state of its run; start a new run from it with --weights");
  }
  RunState state;
  Options progress(model.progress);
  each_number(state, [&]<class T>(const char* key, T& number) {
    number = progress.get<T>(key, std::is_integral_v<T> ? non_negative : Range{});
  });
  each_optional_number(state, [&]<class T>(const char* key, T& number, T first) {
    number = progress.get_or<T>(key, first, {.low = static_cast<double>(first)});
  });
  if (state.validated_step > state.step)
    progress.fail("validated_step", "the run cannot have validated a step that it has not taken");
  state.data = progress.get<std::string>("data");
  state.devices = progress.get<std::vector<std::string>>("devices");
  state.choices = texts_in(progress.section("choices"));
  state.settings = texts_in(progress.section("settings"));
  const HostTensor table = trace.mapped().get();
  const auto points = table.values<TracePoint>();
  state.trace.assign(points.begin(), points.end());
  return {file, std::move(state), {std::move(weights), std::move(model.training_state)}};
}

}  // namespace lamina
