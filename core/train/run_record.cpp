#include "train/run_record.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "formats/files.hpp"
#include "train/report/report.hpp"

namespace lamina {
namespace {

/// About as many as a chart has room for.
constexpr Index trace_points = 300;

const std::string* first_not_finite(const LazyTensors& tensors) {
  for (const auto& [name, lazy] : tensors) {
    const HostTensor tensor = lazy.get();
    if (tensor.dtype == DType::f32 &&
        !std::ranges::all_of(tensor.values(), [](float value) { return std::isfinite(value); }))
      return &name;
  }
  return nullptr;
}

}  // namespace

RunRecord::RunRecord(Runner& runner, const Datasets& data, RunFolder& folder, RunState state,
                     std::shared_ptr<const Choices> choices)
    : runner_(runner),
      recipe_(runner.recipe()),
      data_(data),
      folder_(folder),
      timeline_(recipe_.train, data.train.size()),
      state_(std::move(state)),
      choices_(std::move(choices)),
      held_out_(recipe_.data.val ? "" : fingerprint(data.validation)),
      saved_step_(state_.step) {
  state_.settings = run_settings(recipe_.config);
}

double RunRecord::learning_rate(Index step) const {
  return recipe_.train.learning_rate * recipe_.train.schedule.factor(step, timeline_.steps());
}

RunLog& RunRecord::log() {
  if (log_) return *log_;
  folder_.open(recipe_.config);
  std::vector<Metric> columns = recipe_.task->make_scorer(recipe_.reading())->metrics();
  columns.insert(columns.begin(), {loss_name});
  return log_.emplace(folder_.path(), std::move(columns), state_.metrics_rows, state_.event_bytes);
}

void RunRecord::add_step(const MeanLoss& loss) {
  if (writes()) log();
  const Index step = state_.step++;
  if (!std::isfinite(loss.mean())) {
    // The first loss comes before any update, so no rate can be to blame for it.
    step == 0 ? diverged("the loss", "Check the starting weights, and that the outputs suit the loss")
              : diverged("the loss");
  }
  state_.epoch_loss.add(loss.mean(), loss.samples);

  const Index stride = ceil_div(timeline_.steps(), trace_points);
  if (step % stride == 0 || state_.trace.empty()) state_.trace.emplace_back();
  TracePoint& point = state_.trace.back();
  point.step = static_cast<float>(state_.step);
  point.loss += (static_cast<float>(loss.mean()) - point.loss) / ++point.steps;
  if (!writes()) return;
  if (state_.step % stride == 0 || state_.step == timeline_.steps())
    log().add_step(state_.step, learning_rate(step), point.loss);
  if (const auto every = recipe_.train.log_every; every && state_.step % *every == 0) {
    log().add({timeline_.epoch_of(step), state_.step, learning_rate(step), loss.mean()});
  }
}

void RunRecord::reconcile() {
  if (runner_.seat().ranks == 1 || state_.reconciled_step == state_.step) return;
  runner_.reconcile();
  state_.reconciled_step = state_.step;
}

void RunRecord::add_validation(const Evaluation& validation, const std::optional<SharedStep>& steps) {
  Snapshot snapshot = checked_snapshot();
  if (!std::isfinite(validation.metrics[0].value) || std::isnan(validation.merit))
    diverged("the validation loss");
  // A best model without a checkpoint beside it would look like a finished run's.
  if (saved_step_ == 0) save_checkpoint(snapshot);
  const Index epoch = timeline_.epoch_of(state_.step - 1);
  if (writes())
    log().add(
        {epoch, state_.step, learning_rate(state_.step - 1), state_.epoch_loss.mean(), validation.metrics});
  state_.validated_step = state_.step;
  state_.epoch_loss = {};

  // A perfect picture has an infinite PSNR, which a checkpoint cannot hold.
  const double merit = std::min(validation.merit, std::numeric_limits<double>::max());
  const double loss = validation.metrics[0].value;
  if (state_.best_epoch == 0 || std::pair(merit, -loss) > std::pair(state_.best_merit, -state_.best_loss)) {
    state_.best_loss = loss;
    state_.best_epoch = epoch;
    state_.best_merit = merit;
    if (writes()) stream_model_file(folder_.path() / RunFolder::best_name, {model_file(), snapshot.weights});
  }
  if (writes()) write_report(validation, steps);
  save_checkpoint(std::move(snapshot));
}

Snapshot RunRecord::checked_snapshot() const {
  Snapshot snapshot = runner_.states().snapshot();
  for (const LazyTensors* tensors : {&snapshot.weights, &snapshot.training}) {
    if (const std::string* name = first_not_finite(*tensors)) diverged(*name);
  }
  return snapshot;
}

void RunRecord::save_checkpoint(Snapshot snapshot) {
  if (!writes()) {
    saved_step_ = state_.step;
    return;
  }
  state_.lazy = runner_.lazy_pace();
  state_.metrics_rows = log().rows();
  state_.event_bytes = log().event_bytes();
  state_.choices = *choices_;
  ModelFile model = model_file();
  add_run_state(model, state_, std::move(snapshot.training));
  stream_model_file(folder_.path() / RunFolder::last_name, {std::move(model), std::move(snapshot.weights)});
  saved_step_ = state_.step;
}

ModelFile RunRecord::model_file() const {
  ModelFile model = recipe_.model_file({});
  model.classes = data_.train.classes;
  model.held_out = held_out_;
  return model;
}

void RunRecord::write_report(const Evaluation& validation, const std::optional<SharedStep>& steps) {
  Report report{.title = std::filesystem::canonical(folder_.path()).filename().string(),
                .recipe = &recipe_,
                .data = &data_,
                .state = &state_,
                .steps = timeline_.steps(),
                .epochs = log().epochs(),
                .validation = &validation,
                .shared_step = steps};
  for (const TracePoint& point : state_.trace) {
    report.learning_rates.push_back(learning_rate(std::min(static_cast<Index>(point.step), state_.step) - 1));
  }
  write_atomically(folder_.path() / RunFolder::report_name, report_html(report));
}

void RunRecord::diverged(const std::string& what, const char* advice) const {
  const std::string kept = saved_step_ > 0 ? fmt::format("{} keeps the checkpoint of step {}",
                                                         folder_.path().string(), saved_step_)
                                           : "no weights were saved";
  throw Error(Fault::diverged, fmt::format("training diverged at step {}: {} is not finite; {}. {}.",
                                           state_.step, what, kept, advice));
}

}  // namespace lamina
