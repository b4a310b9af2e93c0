#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.hpp"
#include "graph/require.hpp"
#include "layers/shapes.hpp"

// Operators that make tensors from shapes, or move elements about.

namespace lamina::onnx {
namespace {

constexpr double to_the_end = 0x1p62;
constexpr double longest_known_range = 1 << 12;

Operand identity(Use& use) {
  Operand x = use.in(0);
  // PyTorch stores equal weights once, and gives the others their names this way.
  if (x.known) x.name = use.node.outputs[0];
  return x;
}

Operand constant(Use& use) {
  const Operation& node = use.node;
  if (node.has("value_int"))
    return Operand::of(Tensor::of(Type::int64, {}, {Formula::whole(node.get<Index>("value_int"))}));
  if (node.has("value_float")) return Operand::number(node.get<float>("value_float"));
  if (node.has("value_ints")) return Operand::of(Tensor::list(Type::int64, use.list(0, "value_ints")));
  if (node.has("value_floats")) return Operand::of(Tensor::list(Type::float32, use.list(0, "value_floats")));
  return Operand::of(node.get<Tensor>("value"));
}

Operand constant_of_shape(Use& use) {
  const Operand fill =
      use.node.has("value") ? Operand::of(use.node.get<Tensor>("value")) : Operand::number(0);
  return expanded(use.model, reshaped(use.model, fill, {}), use.list(0, "shape"));
}

Operand range(Use& use) {
  Formulas ends;
  for (const char* name : {"start", "limit", "delta"}) {
    const Formulas given = use.list(ends.size(), name);
    require(given.size() == 1, "its {} must be one number", name);
    ends.push_back(given[0]);
  }
  const std::optional<double> count = Formula::call("ceil", {(ends[1] - ends[0]) / ends[2]}).number();
  if (count && *count <= longest_known_range) {
    Formulas elements = formulas_of(counting(0, static_cast<Index>(std::max(*count, 0.0))));
    for (Formula& element : elements) element = ends[0] + element * ends[2];
    return Operand::of(Tensor::list(use.in(0).type, std::move(elements)));
  }
  Operand y = use.model.add("range", {}, {{"start", ends[0]}, {"stop", ends[1]}, {"step", ends[2]}});
  y.type = use.in(0).type;
  return y;
}

Operand shape(Use& use) {
  const Operand all = Operand::of(Tensor::list(Type::int64, use.model.extents(use.in(0))));
  return sliced(use.model, all, 0, Formula::whole(use.node.whole("start", 0)),
                Formula::whole(use.node.whole("end", all.size())));
}

Operand size(Use& use) {
  return Operand::of(Tensor::of(Type::int64, {}, {product_of(use.model.extents(use.in(0)))}));
}

Operand reshape(Use& use) {
  const Operand& x = use.in(0);
  Formulas target = use.list(1, "shape");
  for (Index axis = 0; axis < std::ssize(target); ++axis) {
    if (target[axis] == 0 && !use.node.flag("allowzero")) target[axis] = use.model.extent(x, x.axis(axis));
  }
  return reshaped(use.model, x, std::move(target));
}

Operand flatten(Use& use) {
  const Operand& x = use.in(0);
  const Index given = use.node.whole("axis", 1);
  const Index axis = given == x.rank() ? given : x.axis(given);
  const Formulas extents = use.model.extents(x);
  return reshaped(use.model, x, {product_of(std::span(extents).first(axis)), -1});
}

Operand squeeze(Use& use) {
  const Operand& x = use.in(0);
  const Shape axes = use.axes(1, x);
  Formulas kept;
  for (const Index axis : counting(0, x.rank())) {
    const bool goes = axes.empty() ? x.shape[axis] == 1 : std::ranges::count(axes, axis) > 0;
    if (!goes) kept.push_back(use.model.extent(x, axis));
  }
  return reshaped(use.model, x, std::move(kept));
}

Operand unsqueeze(Use& use) {
  Formulas extents = use.model.extents(use.in(0));
  Shape axes = use.axes(1, {.shape = Shape(extents.size() + use.list(1, "axes").size(), 1)});
  std::ranges::sort(axes);
  for (const Index axis : axes) extents.insert(extents.begin() + axis, 1);
  return reshaped(use.model, use.in(0), std::move(extents));
}

Operand transpose(Use& use) {
  Shape backwards = counting(0, use.in(0).rank());
  std::ranges::reverse(backwards);
  return transposed(use.model, use.in(0), use.node.get_or("perm", backwards));
}

Operand slice(Use& use) {
  Operand x = use.in(0);
  const Formulas starts = use.list(1, "starts");
  const Formulas ends = use.list(2, "ends");
  Shape axes = use.axes(3, x);
  Shape steps = whole_numbers(use.list(4, "steps"));
  if (axes.empty()) axes = counting(0, std::ssize(starts));
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "its starts, ends, axes and steps differ in number");
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = sliced(use.model, x, x.axis(axes[i]), starts[i], ends[i], steps[i]);
  return x;
}

Operand split(Use& use) {
  const Operand& x = use.in(0);
  const Index axis = x.axis(use.node.whole("axis", 0));
  const std::size_t count = use.node.outputs.size();
  Formulas lengths = use.list(1, "split");
  const bool even = lengths.empty();
  const Formula share = Formula::call("ceil", {use.model.extent(x, axis) / static_cast<double>(count)});
  require(even || lengths.size() == count, "it has {} lengths for {} outputs", lengths.size(), count);
  Operands parts;
  Formula start = 0;
  for (std::size_t i = 0; i < use.outputs; ++i) {
    const Formula stop = even ? share * static_cast<double>(i + 1) : start + lengths[i];
    parts.push_back(sliced(use.model, x, axis, start, i + 1 == count ? to_the_end : stop));
    start = stop;
  }
  use.later_outputs.assign(parts.begin() + 1, parts.end());
  return parts[0];
}

Operand gather(Use& use) {
  return gathered(use.model, use.in(0), use.in(1), use.in(0).axis(use.node.whole("axis", 0)));
}

Operand tile(Use& use) {
  Assembly& model = use.model;
  Operand x = use.in(0);
  const Formulas repeats = use.list(1, "repeats");
  require(std::ssize(repeats) == x.rank(), "it has {} repeats for {} axes", repeats.size(), x.rank());
  for (const Index axis : counting(0, x.rank())) {
    if (repeats[axis] == 1) continue;
    Formulas result = model.extents(x);
    Formulas apart = result;
    Formulas copies(apart.size() + 1, 1);
    apart.insert(apart.begin() + axis, 1);
    copies[axis] = repeats[axis];
    result[axis] = result[axis] * repeats[axis];
    x = reshaped(model, expanded(model, reshaped(model, x, apart), copies), result);
  }
  return x;
}

/// A negative amount takes positions away.
Operand pad(Use& use) {
  Operand x = use.in(0);
  Shape axes = use.axes(3, x);
  if (axes.empty()) axes = counting(0, x.rank());
  const Formulas amounts = use.list(1, "pads");
  require(amounts.size() == 2 * axes.size(), "it has {} pads for {} axes", amounts.size(), axes.size());
  Shape padded;
  Formulas before;
  Formulas after;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Formula& front = amounts[i];
    const Formula& back = amounts[i + axes.size()];
    const bool cuts = std::min(use.model.tried(front), use.model.tried(back)) < 0;
    const auto added = [&](const Formula& amount) {
      return cuts ? Formula::call("max", {amount, 0}) : amount;
    };
    if (cuts)
      x = sliced(use.model, x, axes[i], added(0 - front), use.model.extent(x, axes[i]) - added(0 - back));
    if (added(front) == 0 && added(back) == 0) continue;
    padded.push_back(axes[i]);
    before.push_back(added(front));
    after.push_back(added(back));
  }
  if (padded.empty()) return x;

  before.insert(before.end(), after.begin(), after.end());
  LayerOptions options = {{"axes", padded}, {"padding", before}};
  const std::string mode = use.node.word("mode", "constant");
  if (mode == "constant") {
    const bool given = use.has(2) && use.in(2).size() > 0;
    options.emplace_back(
        "value", given ? use.constant(2, "value").lone_number().value_or(NAN) : use.node.real("value", 0));
  } else {
    const std::map<std::string, std::string> modes = {
        {"reflect", "reflect"}, {"edge", "replicate"}, {"wrap", "circular"}};
    options.emplace_back("mode", modes.at(mode));
  }
  use.model.works_along(x, padded);
  return use.model.add("pad", {x}, options);
}

/// The extents of a picture, and its `blocksize`.
struct Blocks {
  explicit Blocks(const Use& use) : side(Formula::whole(use.node.get<Index>("blocksize"))) {
    require(use.in(0).rank() == 4, "its input must have 4 axes");
    const Formulas extents = use.model.extents(use.in(0));
    std::tie(batch, channels, height, width) = std::tie(extents[0], extents[1], extents[2], extents[3]);
  }

  Formula side;
  Formula batch;
  Formula channels;
  Formula height;
  Formula width;
};

Operand depth_to_space(Use& use) {
  const auto [side, batch, channels, height, width] = Blocks(use);
  Assembly& model = use.model;
  if (use.node.word("mode", "DCR") == "CRD")
    return model.add_per_sample("pixel_shuffle", use.in(0), {{"scale", side}});
  const Operand apart = reshaped(model, use.in(0), {batch, side, side, -1, height, width});
  return reshaped(model, transposed(model, apart, {0, 3, 4, 1, 5, 2}),
                  {batch, -1, height * side, width * side});
}

Operand space_to_depth(Use& use) {
  const auto [side, batch, channels, height, width] = Blocks(use);
  Assembly& model = use.model;
  const Operand apart =
      reshaped(model, use.in(0), {batch, channels, height / side, side, width / side, side});
  const Shape order =
      use.node.word("mode", "DCR") == "CRD" ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4};
  return reshaped(model, transposed(model, apart, order), {batch, -1, height / side, width / side});
}

}  // namespace

void add_shape_operators(Operators& operators) {
  operators.merge(Operators{
      {"Identity", {identity}},
      {"Constant", {constant, "value value_int value_ints value_float value_floats"}},
      {"ConstantOfShape", {constant_of_shape, "value"}},
      {"Range", {range, "stash_type"}},
      {"Shape", {shape, "start end"}},
      {"Size", {size}},
      {"Reshape", {reshape, "allowzero"}},
      {"Flatten", {flatten, "axis"}},
      {"Squeeze", {squeeze, "axes"}},
      {"Unsqueeze", {unsqueeze, "axes"}},
      {"Transpose", {transpose, "perm"}},
      {"Slice", {slice, "starts ends axes"}},
      {"Split", {split, "axis split num_outputs", std::numeric_limits<std::size_t>::max()}},
      {"Concat",
       {[](Use& use) { return joined(use.model, use.all_inputs(), use.node.get<Index>("axis")); }, "axis"}},
      {"Gather", {gather, "axis"}},
      {"Expand", {[](Use& use) { return expanded(use.model, use.in(0), use.list(1, "shape")); }}},
      {"Tile", {tile}},
      {"Pad", {pad, "mode=constant|reflect|edge|wrap pads value"}},
      {"DepthToSpace", {depth_to_space, "blocksize mode=DCR|CRD"}},
      {"SpaceToDepth", {space_to_depth, "blocksize mode=DCR|CRD"}},
  });
}

}  // namespace lamina::onnx
