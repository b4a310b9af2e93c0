#include "verify/sensitivity.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include <lamina/builder.hpp>

#include "graph/formulas.hpp"
#include "verify/precision.hpp"
#include "verify/tensors.hpp"

namespace lamina::verify {
namespace {

/// A seeded sequence of +1 and -1, or its opposite.
class Signs {
 public:
  explicit Signs(double direction) : direction_(direction) {}

  double next() { return (mix_word(++count_) & 1U) == 0 ? direction_ : -direction_; }

 private:
  double direction_;
  std::uint32_t count_ = 0;
};

bool rounds(Opcode opcode) {
  constexpr std::array inexact = {Opcode::sqrt,   Opcode::exp,     Opcode::log, Opcode::tanh,
                                  Opcode::erf,    Opcode::sigmoid, Opcode::add, Opcode::subtract,
                                  Opcode::divide, Opcode::multiply};
  return std::ranges::count(inexact, opcode) > 0;
}

/// Moves each element by `share` of itself, or by the least step of the precision if that is more.
void disturb(HostTensor& tensor, Precision precision, Signs& signs, double share) {
  if (tensor.dtype != DType::f32) return;
  // Below the normal numbers, halves keep a fixed spacing, and many devices flush floats to zero.
  const double least = precision == Precision::fp16 ? conformance_tolerance(precision) * 0x1p-14 : 0x1p-125;
  for (float& element : tensor.values()) {
    if (element == 0 || !std::isfinite(element)) continue;
    element += static_cast<float>(signs.next() * std::max(share * std::abs(element), least));
  }
}

void disturb(Node& map, Signs& signs) {
  const Program& program = std::get<Map>(map.op).program;
  std::vector<Expr> steps;
  for (const Instruction& instruction : program.instructions) {
    const Expr exact = lift(map, instruction, steps);
    steps.push_back(rounds(instruction.opcode)
                        ? exact * (1 + signs.next() * conformance_tolerance(Precision::fp32))
                        : exact);
  }
  std::vector<Expr> formulas;
  formulas.reserve(program.results.size());
  for (const int result : program.results) formulas.push_back(steps[result]);
  set_formulas(map, formulas);
}

/// Appends a node, and after it one that disturbs each tensor that it stores, as a device's storage would.
void append_disturbed(Graph& graph, Node node, double size) {
  const auto* op = node.as<Map>();
  std::vector<std::pair<Value, Value>> stored;
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    Value& output = node.outputs[i];
    // Sums stay in fp32 on any device, and a reshape stores nothing.
    const bool is_exact =
        node.as<Reshape>() != nullptr || (op != nullptr && op->reducers[i] != Reducer::none);
    if (is_exact || output.dtype != DType::f32) continue;
    stored.emplace_back(graph.new_value(output.shape), output);
    output = stored.back().first;
  }
  graph.nodes.push_back(std::move(node));
  for (const auto& [exact, disturbed] : stored) {
    const Value key = graph.constant(HostTensor::filled({}, exact.id, DType::u32));
    std::ignore = map(graph, exact * select(uniform(hash(element_index(), key)) < 0.5, 1 + size, 1 - size));
    graph.nodes.back().outputs = {disturbed};
  }
}

}  // namespace

Results disturbed_results(Fragment fragment, Precision precision, Engine& reference, double direction) {
  const double tolerance = conformance_tolerance(precision);
  Signs signs(direction);
  for (Feeds* tensors : {&fragment.feeds, &fragment.states}) {
    for (auto& entry : *tensors) disturb(entry.second, precision, signs, tolerance);
  }
  for (Node& node : std::exchange(fragment.graph.nodes, {})) {
    if (node.as<Map>() != nullptr) disturb(node, signs);
    append_disturbed(fragment.graph, std::move(node), direction * tolerance);
  }
  Results results = run_plainly(fragment, reference);
  for (HostTensor& result : results) disturb(result, precision, signs, 0);
  return results;
}

std::vector<double> allowed_errors(const Fragment& fragment, const Results& expected, Precision precision,
                                   Engine& reference) {
  std::vector<double> allowed(expected.size(), conformance_tolerance(precision));
  for (const double direction : {1, -1}) {
    const Results disturbed = disturbed_results(fragment, precision, reference, direction);
    for (std::size_t i = 0; i < allowed.size(); ++i)
      allowed[i] = std::max(allowed[i], relative_error(disturbed[i], expected[i]));
  }
  return allowed;
}

}  // namespace lamina::verify
