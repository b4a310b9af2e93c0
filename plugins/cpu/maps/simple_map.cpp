#include "maps/simple_map.hpp"

#include <utility>

namespace lamina::cpu {

/// Takes the parts of an epilogue off a program, from its result inwards.
class SimpleMap::Matcher {
 public:
  Matcher(const Node& map, const Node& outer, const Value& local, SimpleMap& found)
      : map_(&map),
        outer_(&outer),
        local_(&local),
        program_(&map.as<Map>()->program),
        found_(&found),
        at_(program_->results[0]) {}

  bool match(bool writes) {
    Epilogue& epilogue = found_->epilogue_;
    found_->is_identity_ = here().opcode == Opcode::input;
    if (writes) take_addend(epilogue.shortcut);
    const int activated = at_;
    take_bound(Opcode::min, epilogue.high);
    take_bound(Opcode::max, epilogue.low);
    take_leak();
    if (at_ == activated && !found_->sources_.empty()) {
      found_->sources_[0].activation = &epilogue.residual;
      epilogue.residual = std::exchange(epilogue.shortcut, {});
    } else if (writes) {
      take_addend(epilogue.residual);
    }
    take_channels(Opcode::add, epilogue.bias);
    take_channels(Opcode::multiply, epilogue.scale);
    if (!writes) return take_activation(at_, epilogue.tensor);

    const Value& target = map_->outputs[0];
    found_->output_ = position_of(target, outer_->outputs);
    epilogue.tensor.stored = stored_type(target);
    return input_at(at_) != nullptr && *input_at(at_) == *local_ && is_activation(target);
  }

 private:
  [[nodiscard]] const Instruction& instruction(int at) const { return program_->instructions[at]; }
  [[nodiscard]] const Instruction& here() const { return instruction(at_); }

  [[nodiscard]] const Value* input_at(int at) const {
    return instruction(at).opcode == Opcode::input ? &map_->inputs[instruction(at).argument] : nullptr;
  }

  [[nodiscard]] bool is_activation(const Value& value) const {
    return value.shape == local_->shape && value.dtype == DType::f32 &&
           value.layout.encoding != Encoding::f16 &&
           same_order(value.shape, value.layout.order(), Layout::channels_last());
  }

  bool take_activation(int at, Activation& part) {
    const Value* value = input_at(at);
    if (value == nullptr || !contains(outer_->inputs, *value) || !is_activation(*value)) return false;
    part.stored = stored_type(*value);
    found_->sources_.push_back({.activation = &part, .input = position_of(*value, outer_->inputs)});
    return true;
  }

  std::vector<float>& repeat(float value, const float*& part) {
    std::vector<float>& row = found_->repeated_.emplace_back(round_up(local_->shape[1], line_floats), value);
    part = row.data();
    return row;
  }

  bool take_vector(int at, const float*& part) {
    if (instruction(at).opcode == Opcode::constant) {
      repeat(instruction(at).constant, part);
      return true;
    }
    const Value* value = input_at(at);
    if (value == nullptr || !contains(outer_->inputs, *value) || stored_type(*value) != DType::f32)
      return false;
    const Index axis = value->rank() - local_->rank() + 1;
    const bool by_channel =
        axis >= 0 && value->shape[axis] == local_->shape[1] && value->size() == value->shape[axis];
    if (!by_channel && value->size() != 1) return false;
    found_->sources_.push_back({.channels = &part,
                                .input = position_of(*value, outer_->inputs),
                                .spread = by_channel ? nullptr : &repeat(0, part)});
    return true;
  }

  /// If `take` accepts either operand of such an instruction, goes on to the other.
  void take_either(Opcode opcode, auto take) {
    if (here().opcode != opcode) return;
    const auto [a, b, unused] = here().operands;
    if (take(b)) {
      at_ = a;
    } else if (take(a)) {
      at_ = b;
    }
  }

  void take_addend(Activation& part) {
    take_either(Opcode::add, [&](int at) { return take_activation(at, part); });
  }

  void take_channels(Opcode opcode, const float*& part) {
    take_either(opcode, [&](int at) { return take_vector(at, part); });
  }

  void take_bound(Opcode opcode, float& bound) {
    if (here().opcode != opcode || instruction(here().operands[1]).opcode != Opcode::constant) return;
    bound = instruction(here().operands[1]).constant;
    at_ = here().operands[0];
  }

  /// select(0 < v, v, v * slope)
  void take_leak() {
    if (here().opcode != Opcode::select) return;
    const auto [condition, v, negative] = here().operands;
    const Instruction& test = instruction(condition);
    const Instruction& product = instruction(negative);
    if (test.opcode == Opcode::less && instruction(test.operands[0]) == Instruction{.constant = 0} &&
        test.operands[1] == v && product.opcode == Opcode::multiply && product.operands[0] == v &&
        take_vector(product.operands[1], found_->epilogue_.slope)) {
      at_ = v;
    }
  }

  const Node* map_;
  const Node* outer_;
  const Value* local_;
  const Program* program_;
  SimpleMap* found_;
  int at_;  ///< The instruction that gives what is still to be explained.
};

std::unique_ptr<SimpleMap> SimpleMap::match(const Node& map, const Node& outer, const Value& local,
                                            bool writes) {
  if (map.outputs.size() != 1 || map.as<Map>()->reduces()) return nullptr;
  auto found = std::make_unique<SimpleMap>();
  return Matcher(map, outer, local, *found).match(writes) ? std::move(found) : nullptr;
}

void SimpleMap::begin(const Arguments& arguments) {
  // Writing what is there already would take the line out of the other threads' caches.
  const auto point = [](auto& pointer, auto* address) {
    if (pointer != address) pointer = address;
  };
  if (output_) point(epilogue_.tensor.data, arguments.outputs[*output_].data());
  for (const Source& source : sources_) {
    const BufferView& input = arguments.inputs[source.input];
    if (source.activation != nullptr) {
      point(source.activation->data, input.data());
    } else if (source.spread != nullptr) {
      std::ranges::fill(*source.spread, *input.data<float>());
    } else {
      point(*source.channels, input.data<float>());
    }
  }
}

}  // namespace lamina::cpu
