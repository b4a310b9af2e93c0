#include <algorithm>

#include <lamina/graph.hpp>

#include "graph/require.hpp"

namespace lamina {
namespace {

Value declare(Graph& graph, std::vector<NamedValue>& declared, const std::string& name, const Shape& shape,
              DType dtype) {
  const auto found = std::ranges::find(declared, name, &NamedValue::name);
  if (found == declared.end()) {
    declared.push_back({name, graph.new_value(shape, dtype)});
    return declared.back().value;
  }
  require(found->value.shape == shape && found->value.dtype == dtype, "\"{}\" is used as {} {} and as {} {}",
          name, dtype_name(found->value.dtype), shape_text(found->value.shape), dtype_name(dtype),
          shape_text(shape));
  return found->value;
}

}  // namespace

Value Graph::input(const std::string& name, const Shape& shape, DType dtype) {
  return declare(*this, inputs, name, shape, dtype);
}

Value Graph::state(const std::string& name, const Shape& shape, DType dtype) {
  return declare(*this, states, name, shape, dtype);
}

Value Graph::constant(HostTensor contents) {
  Value value = new_value(contents.shape, contents.dtype);
  constants.push_back({value, std::move(contents)});
  return value;
}

void Graph::output(const std::string& name, const Value& value) {
  require(std::ranges::count(outputs, name, &NamedValue::name) == 0, "two outputs are named \"{}\"", name);
  outputs.push_back({name, value});
}

void Graph::assign(const Value& state, const Value& next) {
  require(std::ranges::count(states, state, &NamedValue::value) == 1, "only a state can be assigned to");
  require(state.shape == next.shape && state.dtype == next.dtype,
          "{} {} cannot be assigned to a state of {} {}", dtype_name(next.dtype), shape_text(next.shape),
          dtype_name(state.dtype), shape_text(state.shape));
  std::erase_if(assignments, [&](const Assignment& earlier) { return earlier.state == state; });
  assignments.push_back({state, next});
}

Value Graph::latest(const Value& state) const {
  const auto found = std::ranges::find(assignments, state, &Assignment::state);
  return found == assignments.end() ? state : found->next;
}

Value Graph::new_value(Shape shape, DType dtype) {
  require(element_count(shape) > 0, "a tensor of shape {} has no elements", shape_text(shape));
  return {.id = value_count++, .dtype = dtype, .shape = std::move(shape)};
}

Value Graph::add(Op op, std::vector<Value> operands, Shape shape, DType dtype) {
  Value result = new_value(std::move(shape), dtype);
  nodes.push_back({std::move(op), std::move(operands), {result}, layer});
  return result;
}

}  // namespace lamina
