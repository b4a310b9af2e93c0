#include "verify/compare/answers.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "train/step_graph.hpp"
#include "verify/tensors.hpp"

namespace lamina::verify {
namespace {

/// Two boxes of one class that overlap by this much are the same box.
constexpr double same_box_overlap = 0.9;

bool is_finite(const Results& outputs) {
  return std::ranges::all_of(outputs,
                             [](const HostTensor& output) { return std::isfinite(peak_of(output)); });
}

bool is_same(const Detection& first, const Detection& second) {
  const double shared = intersection(first.box, second.box).area();
  return first.what.id == second.what.id &&
         shared >= same_box_overlap * (first.box.area() + second.box.area() - shared);
}

Answers compare_classes(std::span<const Prediction> actual, std::span<const Prediction> expected) {
  const auto top = [](const Prediction& sample) { return std::get<RankedClasses>(sample).front(); };
  const auto text = [&](const Prediction& sample) {
    return fmt::format("{} ({:.1f}%)", top(sample).name, 100 * top(sample).score);
  };
  std::vector<std::size_t> changed;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (top(actual[i]).id != top(expected[i]).id) changed.push_back(i);
  }
  const bool is_one = actual.size() == 1;
  if (changed.empty()) {
    return {.top_class_changed = false,
            .text = is_one ? fmt::format("the top class is the same: {}", text(actual[0]))
                           : fmt::format("the top class is the same for all {} samples", actual.size())};
  }
  const std::string count =
      is_one ? "" : fmt::format(" for {} of {} samples, first", changed.size(), actual.size());
  return {.top_class_changed = true,
          .text = fmt::format("the top class changed{} from {} to {}", count, text(expected[changed[0]]),
                              text(actual[changed[0]]))};
}

Answers compare_boxes(std::span<const Prediction> actual, std::span<const Prediction> expected) {
  Index kept = 0;
  Index lost = 0;
  Index gained = 0;
  double drift = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    Detections left = std::get<Detections>(actual[i]);
    for (const Detection& wanted : std::get<Detections>(expected[i])) {
      const auto match =
          std::ranges::find_if(left, [&](const Detection& box) { return is_same(box, wanted); });
      ++(match == left.end() ? lost : kept);
      if (match == left.end()) continue;
      drift = std::max(drift, std::abs(match->what.score - wanted.what.score));
      left.erase(match);
    }
    gained += std::ssize(left);
  }
  if (lost + gained > 0) {
    return {
        .boxes_changed = true,
        .text = fmt::format("the boxes changed: {} the same, {} lost or moved, {} new", kept, lost, gained)};
  }
  return {.boxes_changed = false,
          .text = kept == 0
                      ? "no box changed: there are none"
                      : fmt::format("no box changed, of {}; scores moved by up to {:.1g}", kept, drift)};
}

}  // namespace

Answers compare_answers(const Recipe& recipe, const Batch& batch, const Results& actual,
                        const Results& expected) {
  Signature model{batch.inputs[0].shape};
  for (const HostTensor& output : expected) model.outputs.push_back(output.shape);
  if (recipe.task->objection(model)) return {};
  const TargetKind kind = recipe.task->target_form(model).kind;
  if (kind != TargetKind::label && kind != TargetKind::boxes) return {};
  if (!is_finite(actual)) {
    Answers none{.text = "there is no answer: the outputs are not finite"};
    (kind == TargetKind::label ? none.top_class_changed : none.boxes_changed) = true;
    return none;
  }

  check_task(recipe, model);
  const auto read = [&](const Results& outputs) {
    std::vector<Prediction> samples;
    samples.reserve(batch.size());
    for (Index i = 0; i < batch.size(); ++i)
      samples.push_back(recipe.task->predict(outputs, batch, i, recipe.reading()));
    return samples;
  };
  return (kind == TargetKind::label ? compare_classes : compare_boxes)(read(actual), read(expected));
}

}  // namespace lamina::verify
