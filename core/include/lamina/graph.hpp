#pragma once

#include <functional>
#include <map>
#include <optional>

#include <lamina/ops.hpp>

namespace lamina {

struct Graph;

struct NamedValue {
  std::string name;
  Value value;
};

struct Constant {
  Value value;
  HostTensor contents;
};

/// After a run, `state` holds `next`.
struct Assignment {
  Value state;
  Value next;
};

/// A hand-written gradient. Given the gradient of the result, the rule returns one for each input.
struct CustomGradient {
  std::vector<Value> inputs;
  std::function<std::vector<Value>(Graph&, const Value& result_gradient)> rule;
};

/// Where a tensor's elements lie.
struct Extremes {
  double low = 0;
  double high = 0;
};

/// What a device that stores fixed point needs to know of a graph's tensors.
struct Calibration {
  std::map<int, Extremes> ranges;  ///< By value id, with headroom.
  std::string advice;              ///< If the ranges were never measured, how the user can have that done.
};

/// One computation, for concrete shapes. The functions of <lamina/builder.hpp> append to it.
struct Graph {
  std::vector<Node> nodes;  ///< Producers come before their readers.
  std::vector<NamedValue> inputs;
  std::vector<NamedValue> states;
  std::vector<Constant> constants;
  std::vector<NamedValue> outputs;
  std::vector<Assignment> assignments;
  std::map<int, CustomGradient> custom_gradients;  ///< By the id of the result.
  std::string layer;                               ///< Given to each node as it is added.
  int value_count = 0;
  Calibration calibration;

  /// A tensor that the caller feeds on every run. Asking for a name again gives the same value.
  Value input(const std::string& name, const Shape& shape, DType dtype = DType::f32);
  /// A tensor that the engine keeps between runs, as it is when the run starts: a parameter, a running
  /// statistic or an optimizer's memory. Asking for a name again gives the same value.
  Value state(const std::string& name, const Shape& shape, DType dtype = DType::f32);
  Value constant(HostTensor contents);

  void output(const std::string& name, const Value& value);
  /// Replaces the state's contents for later runs, and any earlier assignment to it.
  void assign(const Value& state, const Value& next);
  /// What a state will hold after the run, going by the assignments so far.
  [[nodiscard]] Value latest(const Value& state) const;

  [[nodiscard]] Value new_value(Shape shape, DType dtype = DType::f32);
  /// Appends a node with one output. Nothing is checked: the builder's functions do that.
  Value add(Op op, std::vector<Value> operands, Shape shape, DType dtype = DType::f32);
};

/// Appends the nodes that differentiate `loss`, which has one element, and returns its gradient for
/// each of `wanted`: zeros for one that the loss does not depend on.
[[nodiscard]] std::vector<Value> gradients(Graph& graph, const Value& loss, std::span<const Value> wanted);

}  // namespace lamina
