#include <cmath>

#include <lamina/error.hpp>

#include "maximum.hpp"
#include "ops.hpp"
#include "positions.hpp"

namespace lamina::reference {
namespace {

/// Runs a node's program on one element at a time. A double holds a word exactly.
class Interpreter {
 public:
  Interpreter(const Node& node, const Arguments& arguments)
      : node_(node),
        arguments_(arguments),
        map_(*node.as<Map>()),
        values_(map_.program.instructions.size()) {}

  void run(const Shape& position) {
    for (std::size_t i = 0; i < values_.size(); ++i)
      values_[i] = execute(map_.program.instructions[i], position);
  }

  [[nodiscard]] double result(std::size_t output) const { return values_[map_.program.results[output]]; }

 private:
  [[nodiscard]] double execute(const Instruction& instruction, const Shape& position) const {
    const auto operand = [&](int i) {
      return i < arity(instruction.opcode) ? values_[instruction.operands[i]] : 0.0;
    };
    const auto word = [](auto value) { return static_cast<std::uint32_t>(value); };
    const double a = operand(0);
    const double b = operand(1);
    // clang-format off
    switch (instruction.opcode) {
      case Opcode::input:      return read(instruction.argument, position);
      case Opcode::constant:   return instruction.constant;
      case Opcode::coordinate: return static_cast<double>(position[instruction.argument]);
      case Opcode::index:      return word(broadcast_offset(map_.domain, position));
      case Opcode::negate:     return -a;
      case Opcode::abs:        return std::abs(a);
      case Opcode::floor:      return std::floor(a);
      case Opcode::sqrt:       return std::sqrt(a);
      case Opcode::exp:        return std::exp(a);
      case Opcode::log:        return std::log(a);
      case Opcode::tanh:       return std::tanh(a);
      case Opcode::sigmoid:    return 1 / (1 + std::exp(-a));
      case Opcode::erf:        return std::erf(a);
      case Opcode::uniform:    return (word(a) >> 8U) * 0x1p-24;
      case Opcode::add:        return a + b;
      case Opcode::subtract:   return a - b;
      case Opcode::multiply:   return a * b;
      case Opcode::divide:     return a / b;
      case Opcode::min:        return b < a ? b : a;
      case Opcode::max:        return a < b ? b : a;
      case Opcode::less:       return a < b ? 1 : 0;
      case Opcode::less_equal: return a <= b ? 1 : 0;
      case Opcode::equal:      return a == b ? 1 : 0;
      case Opcode::add_words:  return word(a) + word(b);
      case Opcode::hash:       return hash_words(word(a), word(b));
      case Opcode::select:     return a != 0 ? b : operand(2);
    }
    // clang-format on
    throw Error(Fault::other, "a program holds an unknown opcode");
  }

  [[nodiscard]] double read(int input, const Shape& position) const {
    const Value& value = node_.inputs[input];
    return load_element(value.dtype, arguments_.inputs[input].data(),
                        broadcast_offset(value.shape, position));
  }

  const Node& node_;
  const Arguments& arguments_;
  const Map& map_;
  std::vector<double> values_;
};

/// Reduces the values of one element of an output, which arrive in row-major order.
class Reduction {
 public:
  void add(double value) {
    sum_ += value;
    maximum_.offer(value, count_++);
  }

  [[nodiscard]] double result(Reducer reducer) const {
    if (reducer == Reducer::sum) return sum_;
    return reducer == Reducer::max ? maximum_.value : static_cast<double>(maximum_.index);
  }

 private:
  double sum_ = 0;
  Maximum maximum_;
  Index count_ = 0;
};

}  // namespace

void map(const Node& node, const Arguments& arguments) {
  const Map& op = *node.as<Map>();
  const auto write = [&](std::size_t output, Index offset, double value) {
    store_element(node.outputs[output].dtype, arguments.outputs[output].data(), offset, value);
  };
  std::vector<std::vector<Reduction>> reductions(node.outputs.size());
  for (std::size_t output = 0; output < node.outputs.size(); ++output) {
    if (op.reducers[output] != Reducer::none) reductions[output].resize(node.outputs[output].size());
  }

  // An element's inputs are all read before its outputs are written, so they may share storage.
  Interpreter interpreter(node, arguments);
  for_each_position(op.domain, [&](const Shape& position) {
    interpreter.run(position);
    for (std::size_t output = 0; output < node.outputs.size(); ++output) {
      const Index offset = broadcast_offset(node.outputs[output].shape, position);
      if (op.reducers[output] == Reducer::none) {
        write(output, offset, interpreter.result(output));
      } else {
        reductions[output][offset].add(interpreter.result(output));
      }
    }
  });

  for (std::size_t output = 0; output < node.outputs.size(); ++output) {
    for (Index offset = 0; offset < std::ssize(reductions[output]); ++offset) {
      write(output, offset, reductions[output][offset].result(op.reducers[output]));
    }
  }
}

}  // namespace lamina::reference
