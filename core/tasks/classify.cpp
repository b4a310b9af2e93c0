#include <algorithm>
#include <cmath>
#include <numeric>

#include "tasks/task.hpp"

namespace lamina {
namespace {

std::span<const float> logits_of(const HostTensor& output, Index sample) {
  return output.values().subspan(sample * output.shape[1], output.shape[1]);
}

/// The `count` best classes, best first. Ties go to the lower index, and a NaN comes last.
std::vector<Index> best_classes(std::span<const float> logits, Index count) {
  const auto rank = [&](Index id) { return std::pair(std::isnan(logits[id]) ? INFINITY : -logits[id], id); };
  std::vector<Index> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  const auto end = ids.begin() + std::min<Index>(count, std::ssize(ids));
  std::ranges::partial_sort(ids, end, {}, rank);
  ids.erase(end, ids.end());
  return ids;
}

class Accuracy final : public Scorer {
 public:
  void add(std::span<const HostTensor> outputs, const HostTensor& targets) override {
    const auto labels = targets.values<std::int32_t>();
    for (Index sample = 0; sample < std::ssize(labels); ++sample) {
      const std::vector<Index> best = best_classes(logits_of(outputs[0], sample), 5);
      top1_ += best[0] == labels[sample] ? 1 : 0;
      top5_ += std::ranges::count(best, labels[sample]);
    }
    samples_ += std::ssize(labels);
  }

  [[nodiscard]] std::vector<Metric> metrics() const override {
    return {{"top1", share(top1_), true}, {"top5", share(top5_), true}};
  }

  [[nodiscard]] double merit() const override { return share(top1_); }

 private:
  [[nodiscard]] double share(Index count) const {
    return static_cast<double>(count) / static_cast<double>(samples_);
  }

  Index samples_ = 0;
  Index top1_ = 0;
  Index top5_ = 0;
};

/// The model gives a logit for each class.
class Classify final : public Task {
 public:
  [[nodiscard]] std::string default_loss() const override { return "cross_entropy"; }

  [[nodiscard]] std::optional<std::string> objection(std::span<const Shape> outputs) const override {
    if (outputs.size() != 1) return "classifying needs a model with one output";
    const Shape& shape = outputs[0];
    if (shape.size() >= 2 && element_count(shape) == shape[0] * shape[1]) return {};
    return "classifying needs an output of shape [batch, classes], but the model gives " + shape_text(shape);
  }

  [[nodiscard]] TargetForm target_form(std::span<const Shape> outputs) const override {
    return {.classes = outputs[0][1]};
  }

  [[nodiscard]] Value emit_loss(Graph& graph, const Loss& loss,
                                std::span<const NamedValue> outputs) const override {
    const Value& output = outputs[0].value;
    const Index samples = output.shape[0];
    const Value logits = reshape(graph, output, {samples, output.shape[1]});
    const Value labels = graph.input(target_name, {samples}, DType::i32);
    if (loss.target_type(logits.shape).dtype == DType::i32) return loss.emit(graph, logits, labels);
    const Value one_hot =
        map(graph, equal(coordinate(1), reshape(graph, labels, {samples, 1})), logits.shape);
    return loss.emit(graph, logits, one_hot);
  }

  [[nodiscard]] std::unique_ptr<Scorer> make_scorer() const override { return std::make_unique<Accuracy>(); }

  [[nodiscard]] Prediction predict(std::span<const HostTensor> outputs, Index sample,
                                   const PredictionOptions& options) const override {
    const std::span<const float> logits = logits_of(outputs[0], sample);
    const std::vector<Index> best = best_classes(logits, options.top);
    const double largest = logits[best[0]];
    double total = 0;
    for (const float logit : logits) total += std::exp(logit - largest);

    RankedClasses ranked;
    for (const Index id : best) {
      ranked.push_back({.id = id,
                        .name = options.classes.empty() ? std::to_string(id) : options.classes.at(id),
                        .score = std::exp(logits[id] - largest) / total});
    }
    return ranked;
  }
};

}  // namespace

const Task& classify_task() {
  static const Classify task;
  return task;
}

}  // namespace lamina
