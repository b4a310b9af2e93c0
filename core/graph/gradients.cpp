#include <algorithm>
#include <ranges>

#include <lamina/builder.hpp>

#include "graph/gradient_rules.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16; }

/// Walks a graph from its end, passing gradients from outputs to inputs.
class Backward {
 public:
  Backward(Graph& graph, std::span<const Value> wanted)
      : graph_(&graph), forward_(graph.nodes), needed_(graph.value_count), gradients_(graph.value_count) {
    for (const Value& value : wanted) needed_[value.id] = true;
    for (const Node& node : forward_) {
      if (std::ranges::none_of(node.inputs, [&](const Value& input) { return needed_[input.id]; })) continue;
      // A ticket is no number, but it stands for the collective's result.
      const bool ticket = node.as<CollectiveStart>() != nullptr;
      for (const Value& output : node.outputs) {
        if (ticket || is_real(output.dtype)) needed_[output.id] = true;
      }
    }
  }

  void run_from(const Value& loss) {
    accumulate(loss, map(*graph_, 1, loss.shape));
    for (const Node& node : std::views::reverse(forward_)) {
      graph_->layer = node.layer;
      pass_through(node);
    }
  }

  Value gradient_of(const Value& value) {
    const Gradient& gradient = gradients_[value.id];
    return gradient ? *gradient : map(*graph_, 0, value.shape);
  }

 private:
  void accumulate(const Value& value, const Gradient& part) {
    if (!part || !needed_[value.id]) return;
    Gradient& total = gradients_[value.id];
    total = total ? map(*graph_, *total + *part) : *part;
  }

  void pass_through(const Node& node) {
    std::vector<Gradient> arriving;
    for (const Value& output : node.outputs) {
      Gradient gradient = gradients_[output.id];
      const auto custom = graph_->custom_gradients.find(output.id);
      if (gradient && custom != graph_->custom_gradients.end()) {
        apply(custom->second, *gradient);
        gradient.reset();
      }
      arriving.push_back(std::move(gradient));
    }
    for (std::size_t input = 0; input < node.inputs.size(); ++input) {
      const Value& value = node.inputs[input];
      if (needed_[value.id]) accumulate(value, input_gradient(*graph_, node, input, arriving));
    }
  }

  void apply(const CustomGradient& custom, const Value& gradient) {
    const std::vector<Value> parts = custom.rule(*graph_, gradient);
    require(std::ranges::equal(parts, custom.inputs, {}, &Value::shape, &Value::shape),
            "layer \"{}\": its gradients do not have the shapes of its inputs", graph_->layer);
    for (std::size_t i = 0; i < parts.size(); ++i) accumulate(custom.inputs[i], parts[i]);
  }

  Graph* graph_;
  std::vector<Node> forward_;  ///< A copy, since the graph's own list grows.
  std::vector<bool> needed_;   ///< Whether a value depends on one whose gradient is wanted.
  std::vector<Gradient> gradients_;
};

}  // namespace

std::vector<Value> gradients(Graph& graph, const Value& loss, std::span<const Value> wanted) {
  require(loss.size() == 1, "a loss has one element, but this one is {}", shape_text(loss.shape));
  const std::string layer = graph.layer;
  Backward backward(graph, wanted);
  backward.run_from(loss);
  graph.layer = layer;
  std::vector<Value> results;
  for (const Value& value : wanted) results.push_back(backward.gradient_of(value));
  return results;
}

}  // namespace lamina
