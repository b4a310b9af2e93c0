#include "formats/onnx/primitives.hpp"

#include <algorithm>
#include <numeric>

#include "graph/geometry.hpp"
#include "graph/require.hpp"
#include "layers/shapes.hpp"

namespace lamina::onnx {
namespace {

/// A few bytes of a file can ask for a tensor of any size, so one that outgrows its operands is left to the
/// backend.
constexpr Index most_made = Index{1} << 15;
constexpr Index most_folded = Index{1} << 24;
/// Sizes come a few at a time.
constexpr Index most_symbolic = 256;

bool is_known(const Operand& x) { return x.known != nullptr; }

bool can_fold(const Operands& operands, const Shape& result) {
  const bool plain =
      std::ranges::all_of(operands, [](const Operand& x) { return x.known && x.known->terms.empty(); });
  Index largest = most_made;
  for (const Operand& x : operands) largest = std::max(largest, std::min(x.size(), most_folded));
  return std::ranges::all_of(operands, is_known) &&
         element_count(result) <= (plain ? largest : most_symbolic);
}

Operand folded(const Formula& formula, const Operands& operands, const Shape& shape, Type type) {
  std::vector<Tensor> wide;
  wide.reserve(operands.size());
  for (const Operand& x : operands) wide.push_back(x.known->expanded(shape));
  Formulas elements(element_count(shape));
  for (Index i = 0; i < std::ssize(elements); ++i) {
    elements[i] = formula.replacing(Formula::Kind::input,
                                    [&](const Formula& input) { return wide[input.index()].at(i); });
    // A size times a float must round as it does in the file's own type, since a floor usually follows.
    if (type == Type::float32) elements[i] = Formula::call("float", {elements[i]});
  }
  return Operand::of(Tensor::of(type, shape, std::move(elements)), operands[0].name);
}

/// The ordinary layer that is this formula on these inputs, or nothing.
const char* merging_layer(const std::string& formula, const Operands& inputs) {
  if (inputs.size() != 2 || std::ranges::any_of(inputs, is_known)) return nullptr;
  if (formula == "a + b" && inputs[0].shape == inputs[1].shape) return "add";
  return formula == "a * b" && inputs[0].rank() == inputs[1].rank() ? "multiply" : nullptr;
}

Shape without_open_extent(Shape shape, const Operand& x) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = x.size() / std::max<Index>(element_count(shape), 1);
  }
  require(element_count(shape) == x.size(), "{} cannot be reshaped to {}", shape_text(x.shape),
          shape_text(shape));
  return shape;
}

/// Exporters spell a shuffle out as a reshape, a transposition and a reshape to `result`. The layer keeps its
/// input's layout, and takes pictures of any size.
std::optional<Operand> as_shuffle(Assembly& model, const Operand& x, const Shape& result) {
  if (!x.unshaped || x.unshaped->rank() != 4 || x.unshaped->known || result.size() != 4) return {};
  const Shape& from = x.unshaped->shape;
  const Shape& moved = x.shape;
  if (x.order == Shape{0, 2, 1, 3, 4} && result == from &&
      moved == Shape{from[0], moved[1], moved[2], from[2], from[3]}) {
    return model.add_per_sample("channel_shuffle", *x.unshaped, {{"groups", moved[2]}});
  }
  const Index scale = result[2] / from[2];
  if (x.order == Shape{0, 1, 4, 2, 5, 3} &&
      moved == Shape{from[0], result[1], from[2], scale, from[3], scale} &&
      result == Shape{from[0], moved[1], from[2] * scale, from[3] * scale}) {
    return model.add_per_sample("pixel_shuffle", *x.unshaped, {{"scale", scale}});
  }
  return {};
}

}  // namespace

Shape counting(Index first, Index end) {
  Shape numbers(std::max<Index>(end - first, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Formula product_of(std::span<const Formula> factors) {
  return std::accumulate(factors.begin(), factors.end(), Formula(1), std::multiplies());
}

Operand computed(Assembly& model, std::string_view formula, const Operands& operands,
                 std::optional<Type> type) {
  const Formula parsed = Formula::parse(formula);
  const Type result_type = type.value_or(operands[0].type);
  Shape shape;
  for (const Operand& x : operands) shape = broadcast_shapes(shape, x.shape);
  if (can_fold(operands, shape)) return folded(parsed, operands, shape, result_type);

  Index rank = 0;
  for (const Operand& x : operands) rank = std::max(rank, x.lone_number() ? 0 : x.rank());
  Operands inputs;
  Formulas terms;
  for (const Operand& x : operands) {
    const std::optional<double> number = x.rank() <= rank ? x.lone_number() : std::nullopt;
    terms.push_back(number ? *number : Formula::input(std::ssize(inputs)));
    if (!number) inputs.push_back(x);
  }
  const std::string text =
      parsed.replacing(Formula::Kind::input, [&](const Formula& input) { return terms[input.index()]; })
          .text();
  Operand y = inputs[0];
  if (const char* layer = merging_layer(text, inputs)) {
    y = model.add(layer, inputs);
  } else if (text != "a" || inputs.size() > 1) {
    y = model.add("formula", inputs, {{"value", text}});
  }
  if (y.known) y = model.add("identity", {y});
  y.type = result_type;
  y.batch_axis = model.common_batch_axis(inputs, y.rank());
  return y;
}

Operand reshaped(Assembly& model, const Operand& x, Formulas shape) {
  const Shape tried = without_open_extent(model.tried(shape), x);
  if (x.known && are_numbers(shape))
    return Operand::of({x.type, tried, x.known->reals, x.known->terms}, x.name);
  if (shape == model.extents(x)) return x;
  if (std::optional<Operand> shuffled = as_shuffle(model, x, tried)) {
    shuffled->type = x.type;
    return *shuffled;
  }

  const std::optional<Index> batch_axis = model.batch_axis_as(x, tried);
  const bool keeps_first = x.rank() > 0 && shape.size() > 1 && tried[0] == x.shape[0] &&
                           (x.batch_axis ? model.leads_with_batch(x) : shape[0] == Formula::size(x.name, 0));
  Operand y;
  const bool drops_ones = !x.batch_axis && x.rank() > 1 && shape.size() == 2 && shape[0] == -1 &&
                          tried == Shape{x.shape[0], x.shape[1]};
  if (drops_ones || (keeps_first && shape.size() == 2)) {
    y = model.add("flatten", {x});
  } else if (keeps_first) {
    y = model.add("reshape", {x}, {{"shape", Formulas(shape.begin() + 1, shape.end())}});
  } else {
    if (batch_axis && shape[*batch_axis] != -1) shape[*batch_axis] = model.widened(shape[*batch_axis]);
    y = model.add("view", {x}, {{"shape", shape}});
  }
  y.batch_axis = batch_axis;
  Operand source = x;
  source.unshaped.reset();
  y.unshaped = std::make_shared<const Operand>(std::move(source));
  return y;
}

Operand transposed(Assembly& model, const Operand& x, const Shape& order) {
  const Shape axes = counting(0, x.rank());
  require(std::ranges::is_permutation(order, axes), "{} is no order of the axes of {}", shape_text(order),
          shape_text(x.shape));
  if (order == axes) return x;
  if (x.known) return Operand::of(x.known->transposed(order), x.name);
  LayerOptions options = {{"order", order}};
  if (order[0] != 0) options.emplace_back("any_axis", true);
  Operand y = model.add("transpose", {x}, options);
  if (x.order.empty()) y.unshaped = x.unshaped;
  y.order = order;
  if (x.batch_axis) y.batch_axis = std::ranges::find(order, *x.batch_axis) - order.begin();
  return y;
}

Operand sliced(Assembly& model, const Operand& x, Index axis, const Formula& start, const Formula& stop,
               Index step) {
  require(step != 0, "its step is 0");
  const Shape ends = model.tried({start, stop});
  const Index extent = x.shape[axis];
  step = std::clamp<Index>(step, -(1 << 24), 1 << 24);
  const Stretch stretch = python_slice(extent, ends[0], ends[1], step);
  if (x.known && are_numbers({start, stop})) {
    Shape positions = counting(0, stretch.count);
    for (Index& position : positions) position = stretch.first + position * step;
    return Operand::of(x.known->gathered(axis, positions), x.name);
  }
  require(stretch.count > 0, "an empty tensor is not supported");
  // Files say "to the end" with the largest integer of some type.
  const bool endless = stop.number() && ends[1] / step >= (1 << 30) / std::abs(step);
  const bool is_all =
      start == 0 && step == 1 && (endless || (axis == x.batch_axis && stretch.count == extent));
  if (is_all) return x;
  LayerOptions options = {
      {"start", start.number() ? Formula::whole(std::min<Index>(ends[0], 1 << 30)) : start}};
  if (!endless) options.emplace_back("stop", stop);
  if (step != 1) options.emplace_back("step", step);
  return model.add_along(axis, "slice", {x}, options);
}

Operand joined(Assembly& model, Operands parts, Index axis) {
  Operand first = parts[0];
  std::erase_if(parts, [](const Operand& part) { return part.size() == 0; });
  if (parts.size() < 2) return parts.empty() ? first : parts[0];
  axis = parts[0].axis(axis);
  Index total = 0;
  for (const Operand& part : parts) total += part.size();
  if (can_fold(parts, {total})) {
    std::vector<const Tensor*> tensors(parts.size());
    std::ranges::transform(parts, tensors.begin(), [](const Operand& part) { return part.known.get(); });
    return Operand::of(joined(tensors, axis));
  }
  if (std::ranges::count(parts, parts[0].batch_axis, &Operand::batch_axis) != std::ssize(parts))
    model.mixes_samples();
  return model.add_along(axis, "concat", parts);
}

Operand expanded(Assembly& model, const Operand& x, Formulas shape) {
  const Shape wide = broadcast_shapes(x.shape, model.tried(shape));
  if (are_numbers(shape) && can_fold({x}, wide)) return Operand::of(x.known->expanded(wide), x.name);
  std::optional<Index> batch_axis;
  if (x.batch_axis) {
    const Index from_end = x.rank() - *x.batch_axis;
    batch_axis = std::ssize(wide) - from_end;
    if (wide[*batch_axis] != x.shape[*x.batch_axis]) {
      model.mixes_samples();
    } else if (from_end <= std::ssize(shape)) {
      *(shape.end() - from_end) = 1;
    }
  }
  Operand y = model.add("expand", {x}, {{"shape", shape}});
  y.batch_axis = batch_axis;
  return y;
}

Operand gathered(Assembly& model, const Operand& x, const Operand& indices, Index axis) {
  Formulas shape = model.extents(x);
  const Formulas inserted = model.extents(indices);
  shape.insert(shape.erase(shape.begin() + axis), inserted.begin(), inserted.end());
  if (indices.known && are_numbers(indices.known->terms)) {
    const Index extent = x.shape[axis];
    Shape positions = whole_numbers(indices.known->elements());
    const Index first = positions.empty() ? 0 : positions[0];
    for (Index& position : positions) {
      require(position >= -extent && position < extent, "index {} is outside an axis of {}", position,
              extent);
      if (position < 0) position += extent;
    }
    // PyTorch writes a change of strides as a gather of everything, in order.
    const bool takes_all =
        x.rank() == 1 && std::ssize(positions) == extent && positions == counting(0, extent);
    if (takes_all) return reshaped(model, x, shape);
    if (can_fold({x}, model.tried(shape))) {
      return reshaped(model, Operand::of(x.known->gathered(axis, positions), x.name), shape);
    }
    if (positions.size() == 1) {
      const Formula stop = first == -1 ? 0x1p62 : Formula::whole(first + 1);
      return reshaped(model, sliced(model, x, axis, Formula::whole(first), stop), shape);
    }
  }
  if (indices.batch_axis) model.mixes_samples();
  Operand y = model.add_along(axis, "gather", {x, indices});
  if (x.batch_axis && *x.batch_axis >= axis) {
    y.batch_axis = *x.batch_axis == axis ? std::nullopt : std::optional(*x.batch_axis + indices.rank() - 1);
  }
  return y;
}

Operand reduced(Assembly& model, const Operand& x, const std::string& op, Shape axes, bool keep) {
  if (axes.empty()) return x;
  if (op == "product" && x.rank() == 1 && can_fold({x}, x.shape)) {
    return Operand::of(Tensor::of(x.type, Shape(keep ? 1 : 0, 1), {product_of(x.known->elements())}));
  }
  std::ranges::sort(axes);
  if (op == "mean" && (x.rank() == 4 || x.rank() == 5) && axes == counting(2, x.rank())) {
    const Operand y = model.add_per_sample("global_avg_pool", x);
    return keep ? y : reshaped(model, y, {model.extent(y, 0), model.extent(y, 1)});
  }
  model.works_along(x, axes);
  Operand y = model.add("reduce", {x}, {{"op", op}, {"axes", axes}, {"keep", keep}});
  if (x.batch_axis && !keep)
    y.batch_axis = *x.batch_axis - (std::ranges::lower_bound(axes, *x.batch_axis) - axes.begin());
  if (std::ranges::count(axes, x.batch_axis.value_or(-1)) > 0) y.batch_axis.reset();
  return y;
}

Operand multiplied(Assembly& model, const Operand& a, const Operand& b) {
  Operand y = model.add("matmul", {a, b});
  model.works_along(a, {a.rank() - 1});
  model.works_along(b, {b.rank() - 1, std::max<Index>(b.rank() - 2, 0)});
  if (a.rank() < 2 || b.rank() < 2) {
    model.mixes_samples();
    y.batch_axis.reset();
  } else if (a.batch_axis == a.rank() - 2 && !b.batch_axis) {
    y.batch_axis = y.rank() - 2;
  } else {
    y.batch_axis = model.common_batch_axis({a, b}, y.rank());
  }
  return y;
}

}  // namespace lamina::onnx
