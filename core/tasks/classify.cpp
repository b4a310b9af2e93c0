#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include <fmt/core.h>

#include "model/head.hpp"
#include "tasks/task.hpp"

namespace lamina {
namespace {

std::span<const float> scores_of(const HostTensor& output, Index sample) {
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

/// Turns one sample's scores into probabilities, unless they are such already.
class Probabilities {
 public:
  Probabilities(std::span<const float> scores, bool are_logits) : scores_(scores), are_logits_(are_logits) {
    if (!are_logits) return;
    largest_ = std::ranges::max(scores);
    for (const float logit : scores) total_ += std::exp(logit - largest_);
  }

  double operator[](Index id) const {
    return are_logits_ ? std::exp(scores_[id] - largest_) / total_ : scores_[id];
  }

 private:
  std::span<const float> scores_;
  bool are_logits_;
  double largest_ = 0;
  double total_ = 0;
};

class Accuracy final : public Scorer {
 public:
  Accuracy(Reading reading, std::vector<Index> ranks, bool logits)
      : reading_(std::move(reading)), ranks_(std::move(ranks)), logits_(logits), hits_(ranks_.size()) {}

  void add(std::span<const HostTensor> outputs, const Batch& batch) override {
    const auto labels = batch.targets.values<std::int32_t>();
    for (Index sample = 0; sample < std::ssize(labels); ++sample)
      count(scores_of(outputs[0], sample), labels[sample]);
  }

  void merge(const Team& team) override {
    mistakes_.merge(team, samples_);
    samples_ = team.total(samples_);
    for (Index& hits : hits_) hits = team.total(hits);
    std::vector<std::array<Index, 3>> cells;
    for (const auto& [cell, count] : std::exchange(confusion_, {}))
      cells.push_back({cell.first, cell.second, count});
    for (const auto& [wanted, given, count] : team.joined(cells)) confusion_[{wanted, given}] += count;
  }

  [[nodiscard]] std::vector<Metric> metrics() const override {
    std::vector<Metric> all;
    all.reserve(ranks_.size());
    for (std::size_t i = 0; i < ranks_.size(); ++i)
      all.push_back({fmt::format("top{}", ranks_[i]), share(hits_[i], samples_), true});
    return all;
  }

  [[nodiscard]] double merit() const override { return share(hits_[0], samples_); }

  [[nodiscard]] Breakdown breakdown() const override {
    Breakdown result{.class_metric = "accuracy", .confusion = confusion_, .mistakes = mistakes_.kept()};
    std::map<Index, Index> totals;
    for (const auto& [cell, count] : confusion_) totals[cell.first] += count;
    for (const auto& [id, total] : totals) {
      const auto right = confusion_.find({id, id});
      result.classes.push_back(
          {id, reading_.class_name(id), total, right == confusion_.end() ? 0 : share(right->second, total)});
    }
    return result;
  }

 private:
  static double share(Index count, Index total) {
    return static_cast<double>(count) / static_cast<double>(total);
  }

  void count(std::span<const float> scores, Index label) {
    const std::vector<Index> best = best_classes(scores, ranks_.back());
    const Index rank = std::ranges::find(best, label) - best.begin();
    for (std::size_t i = 0; i < ranks_.size(); ++i) hits_[i] += rank < ranks_[i] ? 1 : 0;
    ++confusion_[{label, best[0]}];
    const double margin = scores[best[0]] - scores[label];
    if (rank > 0 && mistakes_.admits(margin)) {
      const std::string given = fmt::format("{} ({:.0f}%)", reading_.class_name(best[0]),
                                            100 * Probabilities(scores, logits_)[best[0]]);
      mistakes_.add({samples_, margin, reading_.class_name(label), given});
    }
    ++samples_;
  }

  Reading reading_;
  std::vector<Index> ranks_;  ///< Rising, from 1.
  bool logits_;
  std::vector<Index> hits_;  ///< For each rank, the samples whose label is among that many of the best.
  Index samples_ = 0;
  Confusion confusion_;
  WorstMistakes mistakes_;
};

/// The model gives a score for each class.
class Classify final : public Task {
 public:
  explicit Classify(Options& options)
      : logits_(options.choice("scores", {"logits", "probabilities"}, "logits") == "logits") {
    const auto asked = options.get_or<std::vector<Index>>("top_k", {}, extent_range);
    ranks_.insert(asked.begin(), asked.end());
  }

  [[nodiscard]] std::optional<std::string> objection(const Signature& model) const override {
    if (model.outputs.size() != 1) return "classifying needs a model with one output";
    const Shape& shape = model.outputs[0];
    if (shape.size() >= 2 && element_count(shape) == shape[0] * shape[1]) return {};
    return "classifying needs an output of shape [batch, classes], but the model gives " + shape_text(shape);
  }

  void set_classes(ModelDescription& description, Index count) const override {
    const std::vector<std::size_t> heads = head_layers(description);
    if (heads.size() != 1)
      throw Error(Fault::usage, "the model does not end in one dense layer or convolution");
    set_width(description.layers[heads[0]], count);
  }

  [[nodiscard]] TargetForm target_form(const Signature& model) const override {
    return {.classes = model.outputs[0][1]};
  }

  [[nodiscard]] std::optional<std::string> default_loss() const override { return "cross_entropy"; }

  [[nodiscard]] Value emit_loss(Graph& graph, const Loss& loss, const Signature& /*model*/,
                                std::span<const NamedValue> outputs, const std::string& feed) const override {
    const Value& output = outputs[0].value;
    const Index samples = output.shape[0];
    const Value scores = reshape(graph, output, {samples, output.shape[1]});
    const Value logits = logits_ ? scores : map(graph, log(max(scores, std::numeric_limits<float>::min())));
    const Value labels = graph.input(feed, {samples}, DType::i32);
    if (loss.target_type(logits.shape).dtype == DType::i32) return loss.emit(graph, logits, labels);
    const Value one_hot =
        map(graph, equal(coordinate(1), reshape(graph, labels, {samples, 1})), logits.shape);
    return loss.emit(graph, logits, one_hot);
  }

  [[nodiscard]] std::unique_ptr<Scorer> make_scorer(const Reading& reading) const override {
    return std::make_unique<Accuracy>(reading, std::vector(ranks_.begin(), ranks_.end()), logits_);
  }

  [[nodiscard]] Prediction predict(std::span<const HostTensor> outputs, const Batch& /*batch*/, Index sample,
                                   const Reading& reading) const override {
    const std::span<const float> scores = scores_of(outputs[0], sample);
    const Probabilities probabilities(scores, logits_);
    RankedClasses ranked;
    for (const Index id : best_classes(scores, reading.top))
      ranked.push_back({id, reading.class_name(id), probabilities[id]});
    return ranked;
  }

 private:
  bool logits_;
  std::set<Index> ranks_ = {1, 5};
};

}  // namespace

std::unique_ptr<Task> make_classify_task(Options& options) { return std::make_unique<Classify>(options); }

}  // namespace lamina
