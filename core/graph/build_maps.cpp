#include <algorithm>
#include <numeric>

#include <lamina/builder.hpp>

#include "graph/formulas.hpp"
#include "graph/geometry.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

Shape domain_of(std::span<const Value> inputs, Shape domain) {
  for (const Value& input : inputs) domain = broadcast_shapes(domain, input.shape);
  return domain;
}

}  // namespace

std::vector<Value> evaluate(Graph& graph, const std::vector<Result>& results, std::vector<int> axes,
                            const Shape& domain) {
  Map map;
  std::vector<Expr> formulas;
  for (const Result& result : results) {
    formulas.push_back(result.formula);
    map.reducers.push_back(result.reducer);
  }
  auto [program, inputs] = lower(formulas);
  map.program = std::move(program);
  map.domain = domain_of(inputs, domain);
  for (const Instruction& instruction : map.program.instructions) {
    if (instruction.opcode == Opcode::coordinate) require_axis(map.domain, instruction.argument);
  }

  Shape reduced = map.domain;
  for (const int axis : axes) {
    require_axis(map.domain, axis);
    reduced[axis] = 1;
  }
  std::ranges::sort(axes);
  require(std::ranges::adjacent_find(axes) == axes.end(), "a reduction names an axis twice");
  if (map.reduces()) map.axes = std::move(axes);

  std::vector<Value> outputs;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Reducer reducer = results[i].reducer;
    const DType dtype = reducer == Reducer::argmax ? DType::i32 : results[i].dtype;
    const bool word = gives_word(map.program.instructions[map.program.results[i]], inputs);
    require(word == (dtype == DType::u32), "a result is u32 exactly when its formula gives a word");
    require(!word || reducer == Reducer::none, "words cannot be reduced");
    outputs.push_back(graph.new_value(reducer == Reducer::none ? map.domain : reduced, dtype));
  }
  graph.nodes.push_back({std::move(map), std::move(inputs), outputs, graph.layer});
  return outputs;
}

Value map(Graph& graph, const Expr& formula, const Shape& domain) {
  return evaluate(graph, {{formula}}, {}, domain).front();
}

Value reduce(Graph& graph, Reducer reducer, const Expr& formula, std::vector<int> axes) {
  return evaluate(graph, {{formula, reducer}}, std::move(axes)).front();
}

Value sum_all(Graph& graph, const Expr& formula) {
  std::vector<int> axes(domain_of(lower({&formula, 1}).inputs, {}).size());
  std::iota(axes.begin(), axes.end(), 0);
  return reshape(graph, reduce(graph, Reducer::sum, formula, std::move(axes)), {});
}

}  // namespace lamina
