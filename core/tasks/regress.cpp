#include <cmath>

#include "tasks/task.hpp"

namespace lamina {
namespace {

Index values_per_sample(const Shape& batch) { return element_count(std::span(batch).subspan(1)); }

class AbsoluteError final : public Scorer {
 public:
  void add(std::span<const HostTensor> outputs, const HostTensor& targets) override {
    const auto predicted = outputs[0].values();
    const auto wanted = targets.values();
    for (std::size_t i = 0; i < wanted.size(); ++i) total_ += std::abs(double{predicted[i]} - wanted[i]);
    count_ += static_cast<double>(wanted.size());
  }

  [[nodiscard]] std::vector<Metric> metrics() const override { return {{"mae", total_ / count_}}; }
  [[nodiscard]] double merit() const override { return -total_ / count_; }

 private:
  double total_ = 0;
  double count_ = 0;
};

/// The model gives the wanted numbers themselves.
class Regress final : public Task {
 public:
  [[nodiscard]] std::string default_loss() const override { return "mse"; }

  [[nodiscard]] std::optional<std::string> objection(std::span<const Shape> outputs) const override {
    if (outputs.size() != 1) return "regression needs a model with one output";
    return {};
  }

  [[nodiscard]] TargetForm target_form(std::span<const Shape> outputs) const override {
    return {.size = values_per_sample(outputs[0])};
  }

  [[nodiscard]] Value emit_loss(Graph& graph, const Loss& loss,
                                std::span<const NamedValue> outputs) const override {
    const Value& output = outputs[0].value;
    if (loss.target_type(output.shape).dtype != DType::f32) {
      throw Error(Fault::usage, "train.loss compares classes, but the task is regress; use mse");
    }
    const Value targets = graph.input(target_name, {output.shape[0], values_per_sample(output.shape)});
    return loss.emit(graph, output, reshape(graph, targets, output.shape));
  }

  [[nodiscard]] std::unique_ptr<Scorer> make_scorer() const override {
    return std::make_unique<AbsoluteError>();
  }

  [[nodiscard]] Prediction predict(std::span<const HostTensor> outputs, Index sample,
                                   const PredictionOptions& /*options*/) const override {
    const Index count = values_per_sample(outputs[0].shape);
    const auto values = outputs[0].values().subspan(sample * count, count);
    return RegressedValues(values.begin(), values.end());
  }
};

}  // namespace

const Task& regress_task() {
  static const Regress task;
  return task;
}

}  // namespace lamina
