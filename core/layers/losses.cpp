#include <fmt/core.h>

#include <lamina/loss.hpp>

#include "layers/families.hpp"

namespace lamina {
namespace {

/// Without this check a target of the wrong shape would broadcast, and give a wrong loss in silence.
void check_target(const Loss& loss, const Value& prediction, const Value& target) {
  const TargetType expected = loss.target_type(prediction.shape);
  if (target.shape != expected.shape || target.dtype != expected.dtype) {
    throw Error(Fault::usage,
                fmt::format("for outputs of shape {} the loss needs {} targets of shape {}, not {} {}",
                            shape_text(prediction.shape), dtype_name(expected.dtype),
                            shape_text(expected.shape), dtype_name(target.dtype), shape_text(target.shape)));
  }
}

/// Of logits, with the classes on axis 1, against class numbers.
class CrossEntropy final : public Loss {
 public:
  [[nodiscard]] TargetType target_type(const Shape& prediction) const override {
    Shape labels = prediction;
    labels.erase(labels.begin() + 1);
    return {labels, DType::i32};
  }

  Value emit(Graph& graph, const Value& logits, const Value& target) const override {
    check_target(*this, logits, target);
    const Value peak = reduce(graph, Reducer::max, logits, {1});
    const Expr shifted = logits - peak;
    const Expr is_label = equal(coordinate(1), reshape(graph, target, peak.shape));
    const auto sums =
        evaluate(graph, {{exp(shifted), Reducer::sum}, {select(is_label, shifted, 0), Reducer::sum}}, {1});
    const auto count = static_cast<double>(target.size());
    Value loss = sum_all(graph, (log(sums[0]) - sums[1]) / count);

    const Expr error = exp(shifted) / sums[0] - is_label;
    graph.custom_gradients[loss.id] = {{logits}, [error, count](Graph& backward, const Value& dloss) {
                                         return std::vector{map(backward, error * (dloss / count))};
                                       }};
    return loss;
  }
};

class MeanSquaredError final : public Loss {
 public:
  Value emit(Graph& graph, const Value& prediction, const Value& target) const override {
    check_target(*this, prediction, target);
    const Expr error = prediction - target;
    return map(graph, sum_all(graph, error * error) / static_cast<double>(prediction.size()));
  }
};

}  // namespace

void register_losses(Registry& registry) {
  registry.losses.add("cross_entropy", factory<CrossEntropy>());
  registry.losses.add("mse", factory<MeanSquaredError>());
}

}  // namespace lamina
