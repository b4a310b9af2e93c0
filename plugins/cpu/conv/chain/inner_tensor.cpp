#include "conv/chain/inner_tensor.hpp"

namespace lamina::cpu {
namespace {

/// The axis of `operand` that broadcasting lines up with the channels of `tensor`. It may be negative.
Index channel_axis(const Value& operand, const Value& tensor) { return operand.rank() - tensor.rank() + 1; }

}  // namespace

bool InnerTensor::takes(const ChainLink& link) {
  if (!link.map) return true;
  const Value& result = link.conv.result;
  const auto is_alike = [&](const Value& operand) {
    const Index axis = channel_axis(operand, result);
    return operand == result || operand.size() == 1 ||
           (operand.dtype == DType::f32 && axis >= 0 && operand.size() == operand.shape[axis]);
  };
  const auto reads_position = [](const Instruction& instruction) {
    return instruction.opcode == Opcode::coordinate || instruction.opcode == Opcode::index;
  };
  return link.map->outputs.size() == 1 && std::ranges::all_of(link.map->inputs, is_alike) &&
         std::ranges::none_of(link.map->as<Map>()->program.instructions, reads_position);
}

InnerTensor::InnerTensor(const Node& chain, const ChainLink& link, Range channels, Index pixels,
                         WorkspaceLayout& layout, const CpuDevice& device)
    : channels_(channels.size()), place_(layout.reserve(pixels * channels_)) {
  const auto shrunk = [&](const Value& value) {
    return Value{.id = value.id, .shape = {1, channels_, pixels, 1}, .layout = Layout::channels_last()};
  };
  const Value result = shrunk(link.conv.result);
  Node outer{.op = Fused{}, .outputs = {link.map ? shrunk(link.map->outputs[0]) : result}};
  if (link.map) {
    Node map = *link.map;
    std::get<Map>(map.op).domain = result.shape;
    map.outputs = outer.outputs;
    for (Value& input : map.inputs) {
      if (input == result) {
        input = result;
        continue;
      }
      const bool by_channel = input.size() > 1;
      operands_.push_back({position_of(input, chain.inputs), by_channel ? bytes_of(channels.begin) : 0});
      if (by_channel) input.shape[channel_axis(input, result)] = channels_;
      outer.inputs.push_back(input);
    }
    outer.op = Fused{{std::move(map)}};
  }
  writer_ = std::make_unique<Writer>(outer, result, device);
  arguments_.inputs.resize(operands_.size());
  arguments_.outputs.resize(1);
}

void InnerTensor::begin(const Arguments& arguments) {
  const auto after = [](BufferView view, Index bytes) {
    return BufferView{view.buffer, view.offset + bytes, view.bytes - bytes};
  };
  for (std::size_t i = 0; i < operands_.size(); ++i)
    arguments_.inputs[i] = after(arguments.inputs[operands_[i].input], operands_[i].skipped_bytes);
  arguments_.outputs[0] = after(arguments.workspace, bytes_of(place_));
  writer_->begin(arguments_);
}

}  // namespace lamina::cpu
