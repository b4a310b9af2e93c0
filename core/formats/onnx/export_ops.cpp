#include <algorithm>
#include <cmath>

#include <lamina/taps.hpp>

#include "formats/onnx/primitives.hpp"
#include "formats/onnx/writer.hpp"
#include "graph/geometry.hpp"
#include "graph/require.hpp"

// The graph's ops as ONNX's operators. Every layer is made of them, so any layer can be exported.

namespace lamina::onnx {
namespace {

// In the file, a tensor of i32 is int32, and one of any other type is a float with the same numbers.

std::string as_real(Writer& writer, const Value& value) {
  const std::string name = writer.name_of(value);
  return value.dtype == DType::i32 ? writer.cast(name, Type::float32) : name;
}

std::string stored_as(Writer& writer, const std::string& real, DType dtype) {
  switch (dtype) {
    case DType::f32:
      return real;
    case DType::i32:
      return writer.cast(real, Type::int32);
    case DType::f16:
    case DType::bf16:
      return writer.cast(writer.cast(real, dtype == DType::f16 ? Type::float16 : Type::bfloat16),
                         Type::float32);
    case DType::u8:
      return writer.add("Floor", {writer.add("Clip", {real, writer.real(0), writer.real(255)})});
    case DType::bit:
      return writer.cast(writer.cast(real, Type::boolean), Type::float32);
    case DType::u32:
      break;
  }
  throw Error(Fault::usage, "it computes with 32-bit words");
}

/// Extents that stay are copied, and the one most likely to vary is left open, so that other batches fit too.
std::string reshaped(Writer& writer, const std::string& x, const Shape& from, Shape to) {
  const auto rest = std::ranges::mismatch(to, from).in1;
  if (rest != to.end()) *(rest == to.begin() && *rest != 1 ? rest : std::max_element(rest, to.end())) = -1;
  std::fill(to.begin(), rest, 0);
  return writer.add("Reshape", {x, writer.integers(to)});
}

Attributes with_window(Attributes attributes, const Window& window) {
  Shape pads = window.pad_before;
  pads.insert(pads.end(), window.pad_after.begin(), window.pad_after.end());
  if (!attributes.contains("auto_pad")) attributes.emplace("pads", std::move(pads));
  if (element_count(window.dilation) > 1) attributes.emplace("dilations", window.dilation);
  attributes.emplace("kernel_shape", window.kernel);
  attributes.emplace("strides", window.stride);
  return attributes;
}

/// Any pool or resampling, an axis at a time: gathers each output's taps, then weighs them or takes the
/// largest.
template <class Op>
std::string tapped(Writer& writer, const Node& node, const Op& op, bool takes_max) {
  const Shape& from = node.inputs[0].shape;
  const Shape& to = node.outputs[0].shape;
  std::string x = writer.name_of(node.inputs[0]);
  for (const Index axis : counting(2, std::ssize(from))) {
    const AxisTaps table = taps_of(op, axis - 2, from[axis], to[axis]);
    Index most = 1;
    for (const Index output : counting(0, to[axis])) most = std::max(most, std::ssize(table.of(output)));
    Formulas positions;
    Formulas weights;
    for (const Index output : counting(0, to[axis])) {
      const std::span<const Tap> taps = table.of(output);
      for (const Index tap : counting(0, most)) {
        positions.push_back(Formula::whole(taps[tap % std::ssize(taps)].position));
        weights.emplace_back(tap < std::ssize(taps) ? taps[tap].weight : 0);
      }
    }
    Shape shape = {to[axis], most};
    x = writer.add("Gather", {x, writer.constant(Tensor::of(Type::int64, shape, positions))},
                   {{"axis", axis}});
    if (takes_max) {
      x = writer.add("ReduceMax", {x}, {{"axes", Shape{axis + 1}}, {"keepdims", Index{0}}});
      continue;
    }
    shape.resize(from.size() - axis + 1, 1);
    x = writer.add("Mul", {x, writer.constant(Tensor::of(Type::float32, shape, weights))});
    x = writer.add("ReduceSum", {x, writer.integers({axis + 1})}, {{"keepdims", Index{0}}});
  }
  return x;
}

/// Whether MaxPool or AveragePool does this in every runtime, and gives this shape.
bool is_ordinary(const Pool& pool, const Shape& from, const Shape& to, bool ceil_mode) {
  const Window& window = pool.window;
  if (pool.adaptive || (pool.kind == PoolKind::average && element_count(window.dilation) > 1)) return false;
  return std::ranges::all_of(counting(0, std::ssize(window.kernel)), [&](Index axis) {
    const Index travel = from[axis + 2] + window.pad_before[axis] + window.pad_after[axis] -
                         (window.kernel[axis] - 1) * window.dilation[axis] - 1;
    const Index steps = ceil_mode ? ceil_div(travel, window.stride[axis]) : travel / window.stride[axis];
    return to[axis + 2] == steps + 1 &&
           std::max(window.pad_before[axis], window.pad_after[axis]) < window.kernel[axis];
  });
}

/// The fixed windows of an adaptive pool whose extents divide evenly. Otherwise the pool as it is.
Pool with_even_windows(const Pool& pool, const Shape& from, const Shape& to) {
  Window window = square_window(std::ssize(from) - 2, 1);
  for (std::size_t axis = 2; axis < from.size(); ++axis) {
    if (!pool.adaptive || from[axis] % to[axis] != 0) return pool;
    window.kernel[axis - 2] = window.stride[axis - 2] = from[axis] / to[axis];
  }
  return {pool.kind, window};
}

class MapWriter {
 public:
  MapWriter(Writer& writer, const Node& node) : writer_(writer), node_(node), map_(std::get<Map>(node.op)) {}

  void write() {
    for (const Instruction& instruction : map_.program.instructions) terms_.push_back(term_of(instruction));
    for (std::size_t i = 0; i < node_.outputs.size(); ++i) {
      const Value& output = node_.outputs[i];
      const std::string result = reduced(filled(terms_[map_.program.results[i]]), map_.reducers[i]);
      writer_.bind(output, stored_as(writer_, result, output.dtype));
    }
  }

 private:
  struct Term {
    std::string name;
    Shape shape;
  };

  Term term_of(const Instruction& instruction) {
    static const std::map<Opcode, std::string> functions = {{Opcode::negate, "negative"},
                                                            {Opcode::abs, "abs"},
                                                            {Opcode::floor, "floor"},
                                                            {Opcode::sqrt, "sqrt"},
                                                            {Opcode::exp, "exp"},
                                                            {Opcode::log, "log"},
                                                            {Opcode::tanh, "tanh"},
                                                            {Opcode::sigmoid, "sigmoid"},
                                                            {Opcode::erf, "erf"},
                                                            {Opcode::add, "+"},
                                                            {Opcode::subtract, "-"},
                                                            {Opcode::multiply, "*"},
                                                            {Opcode::divide, "/"},
                                                            {Opcode::min, "min"},
                                                            {Opcode::max, "max"},
                                                            {Opcode::less, "less"},
                                                            {Opcode::less_equal, "less_equal"},
                                                            {Opcode::equal, "equal"},
                                                            {Opcode::select, "where"}};
    if (instruction.opcode == Opcode::constant) return {writer_.real(instruction.constant)};
    if (instruction.opcode == Opcode::coordinate) {
      Shape shape(map_.domain.size() - instruction.argument, 1);
      shape[0] = map_.domain[instruction.argument];
      return {writer_.constant(Tensor::of(Type::float32, shape, formulas_of(counting(0, shape[0])))), shape};
    }
    if (instruction.opcode == Opcode::input) {
      const Value& input = node_.inputs[instruction.argument];
      return {as_real(writer_, input), input.shape};
    }
    require(functions.contains(instruction.opcode), "it computes with 32-bit words");
    Term term;
    Writer::Names operands;
    for (const int operand : std::span(instruction.operands).first(arity(instruction.opcode))) {
      operands.push_back(terms_[operand].name);
      term.shape = broadcast_shapes(term.shape, terms_[operand].shape);
    }
    const bool is_relu = instruction.opcode == Opcode::max &&
                         map_.program.instructions[instruction.operands[1]] == Instruction{};
    term.name = is_relu ? writer_.add("Relu", {operands[0]})
                        : writer_.call(functions.at(instruction.opcode), operands);
    return term;
  }

  std::string filled(const Term& term) {
    if (term.shape == map_.domain) return term.name;
    const auto whole = std::ranges::find(node_.inputs, map_.domain, &Value::shape);
    return writer_.add(
        "Expand", {term.name, whole == node_.inputs.end() ? writer_.shape_like(map_.domain)
                                                          : writer_.add("Shape", {writer_.name_of(*whole)})});
  }

  std::string reduced(const std::string& x, Reducer reducer) {
    const Shape axes(map_.axes.begin(), map_.axes.end());
    if (reducer == Reducer::argmax) {
      require(axes.size() == 1, "it finds a maximum's place along several axes at once");
      return writer_.add("ArgMax", {x}, {{"axis", axes[0]}});
    }
    if (reducer == Reducer::none || axes.empty()) return x;
    return reducer == Reducer::sum ? writer_.add("ReduceSum", {x, writer_.integers(axes)})
                                   : writer_.add("ReduceMax", {x}, {{"axes", axes}});
  }

  Writer& writer_;
  const Node& node_;
  const Map& map_;
  std::vector<Term> terms_;
};

class CopyWriter {
 public:
  CopyWriter(Writer& writer, const Node& node)
      : writer_(writer), node_(node), copy_(std::get<Copy>(node.op)), shape_(node.outputs[0].shape) {}

  std::string write() {
    const auto& regions = copy_.regions;
    if (regions.empty() ||
        !std::ranges::all_of(regions, [&](const CopyRegion& region) { return is_box(region); }))
      return looked_up();
    if (regions.size() == 1) return padded(regions[0]);
    for (const Index axis : counting(0, std::ssize(shape_))) {
      if (!lie_in_a_row(axis)) continue;
      Writer::Names parts;
      for (const CopyRegion& region : regions) parts.push_back(box(region));
      return writer_.add("Concat", std::move(parts), {{"axis", axis}});
    }
    return looked_up();
  }

 private:
  /// Whether loop i fills a stretch of axis i, from an axis of its own.
  [[nodiscard]] bool is_box(const CopyRegion& region) const {
    Shape order;
    for (const CopyLoop& loop : region.loops) {
      if (loop.target_axis != std::ssize(order) || loop.target_step != 1) return false;
      order.push_back(loop.source_axis);
    }
    return order.size() == shape_.size() &&
           std::ranges::is_permutation(order, counting(0, node_.inputs[region.input].rank()));
  }

  [[nodiscard]] bool lie_in_a_row(Index axis) const {
    Shape origin(shape_.size());
    for (const CopyRegion& region : copy_.regions) {
      const bool spans_the_rest = std::ranges::all_of(region.loops, [&](const CopyLoop& loop) {
        return loop.target_axis == axis || loop.extent == shape_[loop.target_axis];
      });
      if (!spans_the_rest || region.target_origin != origin) return false;
      origin[axis] += region.loops[axis].extent;
    }
    return origin[axis] == shape_[axis];
  }

  std::string box(const CopyRegion& region) {
    const Value& input = node_.inputs[region.input];
    Shape starts;
    Shape ends;
    Shape axes;
    Shape steps;
    Shape order;
    for (const CopyLoop& loop : region.loops) {
      order.push_back(loop.source_axis);
      if (loop.extent == input.shape[loop.source_axis] && loop.source_step == 1) continue;
      starts.push_back(region.source_origin[loop.source_axis]);
      const Index end = starts.back() + loop.extent * loop.source_step;
      ends.push_back(end < 0 ? std::numeric_limits<std::int32_t>::min() : end);
      axes.push_back(loop.source_axis);
      steps.push_back(loop.source_step);
    }
    std::string x = as_real(writer_, input);
    if (!axes.empty()) {
      x = writer_.add("Slice", {x, writer_.integers(starts), writer_.integers(ends), writer_.integers(axes),
                                writer_.integers(steps)});
    }
    return std::ranges::is_sorted(order) ? x : writer_.add("Transpose", {x}, {{"perm", order}});
  }

  std::string padded(const CopyRegion& region) {
    Shape pads = region.target_origin;
    for (const CopyLoop& loop : region.loops)
      pads.push_back(shape_[loop.target_axis] - loop.extent - region.target_origin[loop.target_axis]);
    const std::string x = box(region);
    return pads == Shape(pads.size())
               ? x
               : writer_.add("Pad", {x, writer_.integers(pads), writer_.real(copy_.fill)});
  }

  /// Whether every region does the same to each position of axis 0, so that one row's table serves them all.
  [[nodiscard]] bool keeps_rows() const {
    return !shape_.empty() && std::ranges::all_of(copy_.regions, [&](const CopyRegion& region) {
      return std::ranges::count(region.loops, CopyLoop{.extent = shape_[0]}) == 1 &&
             node_.inputs[region.input].shape[0] == shape_[0];
    });
  }

  /// The place in a row of the inputs, laid end to end after the fill, that each place of the output takes.
  [[nodiscard]] Shape sources(Index rows) const {
    Shape table(element_count(shape_) / rows);
    for (const CopyRegion& region : copy_.regions) {
      const Value& input = node_.inputs[region.input];
      Index start = 1;
      for (const Value& earlier : std::span(node_.inputs).first(region.input)) start += earlier.size() / rows;
      std::vector<std::pair<Index, Index>> moves = {{start + element_offset(input, region.source_origin),
                                                     element_offset(node_.outputs[0], region.target_origin)}};
      for (const CopyLoop& loop : region.loops) {
        if (rows > 1 && loop == CopyLoop{.extent = rows}) continue;
        const Index source_step = strides(input)[loop.source_axis] * loop.source_step;
        const Index target_step = strides(node_.outputs[0])[loop.target_axis] * loop.target_step;
        const Index run = std::ssize(moves);
        for (Index i = 0; i < run * (loop.extent - 1); ++i)
          moves.emplace_back(moves[i].first + source_step, moves[i].second + target_step);
      }
      for (const auto& [source, target] : moves) table[target] = source;
    }
    return table;
  }

  std::string looked_up() {
    const bool by_rows = keeps_rows();
    const std::string row_shape = writer_.integers({by_rows ? 0 : 1, -1});
    Writer::Names rows;
    for (const Value& input : node_.inputs)
      rows.push_back(writer_.add("Reshape", {as_real(writer_, input), row_shape}));
    const std::string all = writer_.add("Concat", std::move(rows), {{"axis", Index{1}}});
    const std::string filled =
        writer_.add("Pad", {all, writer_.integers({0, 1, 0, 0}), writer_.real(copy_.fill)});
    const std::string picked = writer_.add(
        "Gather", {filled, writer_.integers(sources(by_rows ? shape_[0] : 1))}, {{"axis", Index{1}}});
    Shape shape = shape_;
    if (by_rows) shape[0] = 0;
    return writer_.add("Reshape", {picked, writer_.integers(shape)});
  }

  Writer& writer_;
  const Node& node_;
  const Copy& copy_;
  const Shape& shape_;
};

std::string matrix(Writer& writer, const Value& x, bool transposed) {
  if (!transposed) return writer.name_of(x);
  Shape order = counting(0, x.rank());
  std::swap(order[x.rank() - 1], order[x.rank() - 2]);
  return writer.add("Transpose", {writer.name_of(x)}, {{"perm", order}});
}

std::string write_node(Writer& writer, const Node& node) {
  const Value& x = node.inputs.at(0);
  if (node.as<Conv>() != nullptr || node.as<ConvInputGrad>() != nullptr)
    return write_convolution(writer, node, {}, {});
  if (node.as<Pool>() != nullptr) return write_pool(writer, node, {});
  if (node.as<Reshape>() != nullptr)
    return reshaped(writer, writer.name_of(x), x.shape, node.outputs[0].shape);
  if (node.as<Copy>() != nullptr)
    return stored_as(writer, CopyWriter(writer, node).write(), node.outputs[0].dtype);
  if (const auto* op = node.as<Resample>()) return tapped(writer, node, *op, false);
  if (const auto* op = node.as<Matmul>()) {
    return writer.add("MatMul",
                      {matrix(writer, x, op->transpose_a), matrix(writer, node.inputs[1], op->transpose_b)});
  }
  const auto* op = node.as<Gather>();
  require(op != nullptr, "ONNX has no operator for {}", op_name(node));
  return writer.add("Gather", {writer.name_of(x), writer.name_of(node.inputs[1])},
                    {{"axis", Index{op->axis}}});
}

}  // namespace

std::string write_convolution(Writer& writer, const Node& node, const std::string& bias,
                              Attributes attributes) {
  const auto* transposed = node.as<ConvInputGrad>();
  const Conv& op = transposed != nullptr ? transposed->conv : std::get<Conv>(node.op);
  const Window& window = op.window;
  attributes["group"] = op.groups;
  if (transposed != nullptr) {
    Shape extra;
    for (const Index axis : counting(0, std::ssize(window.kernel))) {
      const Index padded = node.outputs[0].shape[axis + 2] + window.pad_before[axis] + window.pad_after[axis];
      extra.push_back((padded - (window.kernel[axis] - 1) * window.dilation[axis] - 1) % window.stride[axis]);
    }
    attributes["output_padding"] = extra;
  }
  return writer.add(transposed != nullptr ? "ConvTranspose" : "Conv",
                    {writer.name_of(node.inputs[0]), writer.name_of(node.inputs[1]), bias},
                    with_window(std::move(attributes), window));
}

std::string write_pool(Writer& writer, const Node& node, Attributes attributes) {
  const Shape& from = node.inputs[0].shape;
  const Shape& to = node.outputs[0].shape;
  const Pool& given = std::get<Pool>(node.op);
  const std::string kind = given.kind == PoolKind::max ? "MaxPool" : "AveragePool";
  const std::string x = writer.name_of(node.inputs[0]);
  if (given.adaptive && element_count(std::span(to).subspan(2)) == 1) {
    return writer.add(fmt::format("Global{}", kind), {x});
  }
  const Pool pool = with_even_windows(given, from, to);
  if (pool.kind == PoolKind::average) attributes["count_include_pad"] = Index{pool.count_padding ? 1 : 0};
  const bool prefers_ceil = attributes.contains("ceil_mode");
  for (const bool ceil_mode : {prefers_ceil, !prefers_ceil}) {
    attributes["ceil_mode"] = Index{ceil_mode ? 1 : 0};
    if (is_ordinary(pool, from, to, ceil_mode))
      return writer.add(kind, {x}, with_window(attributes, pool.window));
  }
  return tapped(writer, node, pool, pool.kind == PoolKind::max);
}

void write_nodes(Writer& writer, std::span<const Node> nodes) {
  for (const Node& node : nodes) {
    if (node.as<Map>() != nullptr) {
      MapWriter(writer, node).write();
    } else {
      writer.bind(node.outputs[0], write_node(writer, node));
    }
  }
}

}  // namespace lamina::onnx
