#include "maps/ports.hpp"

namespace lamina::cpu {
namespace {

/// The map of `outer` that has `value` among its inputs, or among its outputs.
const Node* map_with(const Node& outer, std::vector<Value> Node::* side, const Value& value) {
  for (const Node& part : parts_of(outer)) {
    if (part.as<Map>() != nullptr && contains(part.*side, value)) return &part;
  }
  return nullptr;
}

/// Makes a map also give its input `value` unchanged, as an output of the same name.
void pass_through(Node& node, const Value& value) {
  Map& map = std::get<Map>(node.op);
  if (!contains(node.inputs, value)) node.inputs.push_back(value);
  std::vector<Instruction>& instructions = map.program.instructions;
  const Instruction read{.opcode = Opcode::input,
                         .argument = static_cast<int>(position_of(value, node.inputs))};
  if (std::ranges::count(instructions, read) == 0) instructions.push_back(read);
  map.program.results.push_back(
      static_cast<int>(std::ranges::find(instructions, read) - instructions.begin()));
  map.reducers.push_back(Reducer::none);
  node.outputs.push_back(value);
}

/// The map on one side of `value`. If `value` is one of the kernel's own `arguments`, it passes through.
Node port_map(const Node* fused, const Value& value, const std::vector<Value>& arguments) {
  Node map = fused != nullptr ? *fused : Node{Map{.domain = value.shape}};
  if (contains(arguments, value)) pass_through(map, value);
  return map;
}

Sweep by_pixels(Sweep sweep, Index channels) {
  sweep.order = Layout::channels_last();
  sweep.granule = channels;
  return sweep;
}

}  // namespace

bool ports_cover(const Node& node, const std::vector<Value>& inputs, const Value* result) {
  const auto is_argument = [&](const Value& value) { return contains(node.inputs, value); };
  std::vector<const Node*> covered;
  for (const Value& input : inputs) {
    if (is_argument(input)) continue;
    const Node* before = map_with(node, &Node::outputs, input);
    if (before == nullptr || before->outputs.size() != 1 || before->as<Map>()->reduces() ||
        contains(node.outputs, input) || !std::ranges::all_of(before->inputs, is_argument)) {
      return false;
    }
    covered.push_back(before);
  }
  if (const Node* after = result != nullptr ? map_with(node, &Node::inputs, *result) : nullptr) {
    const auto is_available = [&](const Value& value) { return value == *result || is_argument(value); };
    if (!std::ranges::all_of(after->inputs, is_available)) return false;
    covered.push_back(after);
  }
  return std::ranges::all_of(parts_of(node), [&](const Node& part) {
    return part.as<Map>() == nullptr || std::ranges::count(covered, &part) > 0;
  });
}

Extents::Extents(const Shape& shape) : images(shape[0]), channels(shape[1]) {
  std::copy_backward(shape.begin() + 2, shape.end(), space.end());
}

Port::Port(const Node& map, const Node& outer, Sweep sweep, const CpuDevice& device)
    : extents_(map.as<Map>()->domain),
      simple_(SimpleMap::match(map, outer, sweep.local_input.value_or(sweep.local_output.value_or(Value{})),
                               sweep.local_input.has_value())),
      map_(StripPlan(map, outer, by_pixels(std::move(sweep), extents_.channels), device.simd()),
           device.threads()) {}

void Port::begin(const Arguments& arguments) {
  if (simple_) simple_->begin(arguments);
  map_.begin(arguments);
}

Reader::Reader(const Node& outer, const Value& input, const CpuDevice& device)
    : Port(port_map(map_with(outer, &Node::outputs, input), input, outer.inputs), outer,
           {.local_output = input}, device) {}

void Reader::read_padded(Index worker, Index image, Index z, Index y, Range columns, float* target) {
  const bool row_exists = z >= 0 && z < extents_.space[0] && y >= 0 && y < extents_.height();
  const Index first = std::clamp<Index>(0, columns.begin, columns.end);
  const Index last = std::clamp(row_exists ? extents_.width() : 0, first, columns.end);
  const Range inside = elements({first - columns.begin, last - columns.begin});
  std::fill(target, target + inside.begin, 0.F);
  const Index start = extents_.row_start(image, z, y);
  read(worker, {start + first, start + last}, target + inside.begin);
  std::fill(target + inside.end, target + elements(columns).size(), 0.F);
}

Writer::Writer(const Node& outer, const Value& result, const CpuDevice& device)
    : Port(port_map(map_with(outer, &Node::inputs, result), result, outer.outputs), outer,
           {.local_input = result}, device) {}

}  // namespace lamina::cpu
