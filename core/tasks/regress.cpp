#include <cmath>

#include <fmt/format.h>

#include "tasks/task.hpp"

namespace lamina {
namespace {

Index values_per_sample(const Shape& batch) { return element_count(std::span(batch).subspan(1)); }

std::string values_text(std::span<const float> values) {
  constexpr std::size_t most = 4;
  return fmt::format("{:.4g}{}", fmt::join(values.first(std::min(most, values.size())), ", "),
                     values.size() > most ? ", ..." : "");
}

class AbsoluteError final : public Scorer {
 public:
  void add(std::span<const HostTensor> outputs, const Batch& batch) override {
    const Index size = values_per_sample(outputs[0].shape);
    for (Index sample = 0; sample < outputs[0].shape[0]; ++sample, ++samples_) {
      const auto predicted = outputs[0].values().subspan(sample * size, size);
      const auto wanted = batch.targets.values().subspan(sample * size, size);
      double error = 0;
      for (Index i = 0; i < size; ++i) error += std::abs(double{predicted[i]} - wanted[i]);
      total_ += error;
      count_ += static_cast<double>(size);
      if (mistakes_.admits(error))
        mistakes_.add({samples_, error, values_text(wanted), values_text(predicted)});
    }
  }

  void merge(const Team& team) override {
    mistakes_.merge(team, samples_);
    samples_ = team.total(samples_);
    total_ = team.total(total_);
    count_ = team.total(count_);
  }

  [[nodiscard]] std::vector<Metric> metrics() const override { return {{"mae", total_ / count_}}; }
  [[nodiscard]] double merit() const override { return -total_ / count_; }
  [[nodiscard]] Breakdown breakdown() const override { return {.mistakes = mistakes_.kept()}; }

 private:
  double total_ = 0;
  double count_ = 0;
  Index samples_ = 0;
  WorstMistakes mistakes_;
};

/// The model gives the wanted numbers themselves.
class Regress final : public Task {
 public:
  [[nodiscard]] std::optional<std::string> default_loss() const override { return "mse"; }

  [[nodiscard]] std::optional<std::string> objection(const Signature& model) const override {
    if (model.outputs.size() != 1) return "regression needs a model with one output";
    return {};
  }

  [[nodiscard]] TargetForm target_form(const Signature& model) const override {
    return {.size = values_per_sample(model.outputs[0])};
  }

  [[nodiscard]] Value emit_loss(Graph& graph, const Loss& loss, const Signature& /*model*/,
                                std::span<const NamedValue> outputs, const std::string& feed) const override {
    const Value& output = outputs[0].value;
    if (loss.target_type(output.shape).dtype != DType::f32) {
      throw Error(Fault::usage, "train.loss compares classes, but the task is regress; use mse");
    }
    const Value targets = graph.input(feed, {output.shape[0], values_per_sample(output.shape)});
    return loss.emit(graph, output, reshape(graph, targets, output.shape));
  }

  [[nodiscard]] std::unique_ptr<Scorer> make_scorer(const Reading& /*reading*/) const override {
    return std::make_unique<AbsoluteError>();
  }

  [[nodiscard]] Prediction predict(std::span<const HostTensor> outputs, const Batch& /*batch*/, Index sample,
                                   const Reading& /*reading*/) const override {
    const Index count = values_per_sample(outputs[0].shape);
    const auto values = outputs[0].values().subspan(sample * count, count);
    return RegressedValues(values.begin(), values.end());
  }
};

}  // namespace

std::unique_ptr<Task> make_regress_task(Options& /*options*/) { return std::make_unique<Regress>(); }

}  // namespace lamina
