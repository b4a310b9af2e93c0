#include "fragment/planner.hpp"

#include <algorithm>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "fragment/bounds.hpp"
#include "fragment/picks.hpp"
#include "fragment/sums.hpp"
#include "reference/ops.hpp"

namespace lamina::gles {
namespace {

constexpr double largest_half = 65504;

/// The widest certain ranges that 8 and 16 bits are trusted with. The first takes in ReLU6.
constexpr double widest_for_bytes = 8;
constexpr double widest_for_fixed = 64;

/// One sample of this many elements, with the largest cell that divides them.
Geometry folded(Index size, Index side) {
  Geometry geometry{.channels = size};
  for (Index* extent : {&geometry.cell.x, &geometry.cell.y}) {
    *extent = std::max<Index>(side, 1);
    while (geometry.channels % *extent != 0) --*extent;
    geometry.channels /= *extent;
  }
  return geometry;
}

/// Works out weights, such as those that batch norm is folded into. They end as uniforms, which the host
/// sets.
class Preparation final : public Kernel {
 public:
  explicit Preparation(Node node) : node_(std::move(node)) {}

  [[nodiscard]] std::string variant() const override { return "weights, on the host"; }
  void run(const Arguments& arguments) override {
    (node_.as<Map>() != nullptr ? reference::map : reference::copy)(node_, arguments);
  }

 private:
  Node node_;
};

class Planner {
 public:
  Planner(const Scene& scene, Script script)
      : scene_(scene), script_(std::move(script)), exported_(scene.exported) {
    for (const Node& node : scene.nodes) {
      if (node.as<Reshape>() != nullptr) roots_[node.outputs[0].id] = root(node.inputs[0]);
      // Weights become uniforms, so any that are drawn must come back to the host.
      if (multiply_adds(node) > 0) exported_.insert(root(parts_of(node)[0].inputs[1]));
    }
    exported_.insert(scene.invariant.begin(), scene.invariant.end());
  }

  Drawing run() {
    Drawing drawing;
    for (const Node& node : scene_.nodes) {
      drawing.steps.push_back(plan(node));
      for (const Value& output : node.outputs) {
        if (is_drawn(output) && !exported_.contains(root(output))) drawing.in_textures.insert(output.id);
      }
    }
    drawing.texture_bytes = script_.assign_textures();
    return drawing;
  }

 private:
  /// The forms in which a value, with its reshapes, lies in textures.
  struct Forms {
    std::deque<Tensor> tensors;
    std::optional<Picks> picks;
  };

  [[nodiscard]] int root(const Value& value) const {
    const auto found = roots_.find(value.id);
    return found == roots_.end() ? value.id : found->second;
  }
  [[nodiscard]] bool is_drawn(const Value& value) const { return drawn_.contains(root(value)); }
  [[nodiscard]] int place_of(const Value& input) const {
    return static_cast<int>(position_of(input, step_->inputs));
  }

  DrawnStep plan(const Node& node) {
    if (node.as<Reshape>() != nullptr) return {};
    const bool is_invariant = scene_.invariant.contains(node.outputs[0].id);
    if (is_invariant && (node.as<Map>() != nullptr || node.as<Copy>() != nullptr))
      return {std::make_unique<Preparation>(node)};

    // An invariant step runs apart from the others, so it shares no texture's contents with them.
    if (is_invariant) uploaded_.clear();
    step_ = &node;
    script_.begin(node);
    if (node.as<Copy>() != nullptr) {
      note_copy(node);
    } else if (node.as<Map>() != nullptr) {
      for (std::size_t result = 0; result < node.outputs.size(); ++result) draw_map(node, result);
    } else {
      draw_sum(parts_of(node));
    }
    for (const Value& output : node.outputs) {
      if (exported_.contains(output.id)) download(output);
      if (is_invariant) drawn_.erase(output.id);
    }
    if (is_invariant) uploaded_.clear();
    return script_.end();
  }

  /// Nothing if it would take a range that is not known.
  [[nodiscard]] std::optional<Codec> codec_for(const Value& value, const Geometry& geometry,
                                               Extremes bounds) const {
    // A vector for each sample costs little at any width, and holds logits, sums and scales.
    if (exported_.contains(root(value)) || geometry.cell.area() == 1) return Codec{Format::wide};
    const std::map<int, Extremes>& ranges = scene_.calibration.ranges;
    const Extremes* measured = ranges.contains(value.id) ? &ranges.at(value.id) : nullptr;
    if (script_.limits().half_targets) {
      const bool overflows = measured != nullptr && std::max(-measured->low, measured->high) > largest_half;
      return Codec{overflows ? Format::wide : Format::half};
    }
    const bool is_pixels = bounds.low == pixel_levels.low && bounds.high == pixel_levels.high;
    // Values that use only a corner of their bounds would be left with few of the 256 levels, or with none.
    const bool fills_bounds =
        measured == nullptr || 2 * (measured->high - measured->low) >= bounds.high - bounds.low;
    if (is_pixels || (bounds.high - bounds.low <= widest_for_bytes && fills_bounds))
      return Codec::bytes_for(bounds);
    if (measured != nullptr) return Codec::fixed_for(*measured);
    if (bounds.high - bounds.low <= widest_for_fixed) return Codec::fixed_for(bounds);
    return {};
  }

  /// A calibrated model has no ranges for the tensors inside a layer, so those are wide.
  const Tensor& new_result(const Value& value, const Geometry& geometry, Extremes bounds) {
    const std::optional<Codec> codec = codec_for(value, geometry, bounds);
    if (!codec && !scene_.calibration.advice.empty()) {
      throw Error(
          Fault::backend,
          fmt::format("layer \"{}\" is stored in fixed point on this device, and its range is not known; {}",
                      step_->layer, scene_.calibration.advice));
    }
    return keep(value, script_.new_tensor(geometry, codec.value_or(Codec{})), bounds);
  }

  const Tensor& keep(const Value& value, Tensor tensor, Extremes bounds) {
    tensor.bounds = bounds;
    return drawn_[root(value)].tensors.emplace_back(std::move(tensor));
  }

  /// The geometry in which it can be had most cheaply.
  [[nodiscard]] Geometry own_geometry(const Value& value) const {
    const auto forms = drawn_.find(root(value));
    if (forms != drawn_.end() && !forms->second.tensors.empty()) return forms->second.tensors[0].geometry;
    const Geometry geometry = Geometry::of(value.shape);
    const Index side = script_.limits().texture_side;
    // Copies go by row-major order alone, so any geometry of the same size serves them.
    return size_objection(geometry, Format::wide, side).empty() ? geometry
                                                                : folded(geometry.size(), side / 2);
  }

  /// `format` is for a value that must be uploaded.
  const Tensor& tensor_of(const Value& value, const Geometry& geometry, Format format = Format::wide) {
    if (!is_drawn(value)) {
      std::deque<Tensor>& uploads = uploaded_[{root(value), format}];
      const auto found = std::ranges::find(uploads, geometry, &Tensor::geometry);
      return found != uploads.end() ? *found : uploads.emplace_back(script_.upload(value, geometry, format));
    }
    Forms& forms = drawn_.at(root(value));
    const auto found = std::ranges::find(forms.tensors, geometry, &Tensor::geometry);
    if (found != forms.tensors.end()) return *found;
    if (!forms.picks) forms.picks.emplace(forms.tensors[0]);
    const Picks& picks = *forms.picks;
    if (std::optional<Tensor> view = picks.view(geometry))
      return keep(value, std::move(*view), picks.bounds());

    Codec codec = codec_for(value, geometry, picks.bounds()).value_or(Codec{});
    if (const auto common = picks.common_codec();
        common && parts_of(common->format) <= parts_of(codec.format) && !exported_.contains(root(value))) {
      codec = *common;
    }
    const Tensor& result = keep(value, script_.new_tensor(geometry, codec), picks.bounds());
    picks.draw(script_, result);
    return result;
  }

  void note_copy(const Node& copy) {
    std::vector<Picks> inputs;
    for (const Value& input : copy.inputs) {
      const auto forms = drawn_.find(root(input));
      const std::optional<Picks> none;
      const std::optional<Picks>& earlier = forms == drawn_.end() ? none : forms->second.picks;
      inputs.push_back(earlier && !earlier->has_fill() ? *earlier
                                                       : Picks(tensor_of(input, own_geometry(input))));
    }
    drawn_[copy.outputs[0].id].picks.emplace(copy, inputs);
  }

  /// Also gives the bounds of its result. `sum` is the value that the pass has summed, if there is one.
  std::pair<Formula, Extremes> formula_of(const Node& map, std::size_t result, const Value& sum = {},
                                          Extremes sum_bounds = unbounded) {
    const Map& op = *map.as<Map>();
    Formula formula{&map, result};
    std::vector<Extremes> bounds;
    for (const Value& input : map.inputs) {
      const Geometry geometry = Geometry::of(input.shape, op.domain.size());
      Operand& operand = formula.operands.emplace_back();
      bounds.push_back(input == sum ? sum_bounds : unbounded);
      if (input == sum) continue;
      if (!is_drawn(input) && input.dtype == DType::f32 && geometry.size() == geometry.channels) {
        operand = {.input = place_of(input), .per_channel = geometry.channels > 1};
      } else {
        operand.tensor = &tensor_of(input, geometry);
        bounds.back() = operand.tensor->bounds;
      }
    }
    return {formula, bounds_of(op.program, op.program.results[result], bounds)};
  }

  void draw_map(const Node& map, std::size_t result) {
    const Map& op = *map.as<Map>();
    const Value& output = map.outputs[result];
    const Geometry domain = Geometry::of(op.domain);
    const auto [formula, bounds] = formula_of(map, result);
    if (op.reducers[result] == Reducer::none) {
      draw_tensor(script_, {}, formula, new_result(output, domain, bounds));
      return;
    }
    Tensor partial = script_.new_tensor(domain, {});
    draw_tensor(script_, {}, formula, partial);
    const Geometry end = Geometry::of(output.shape);
    const Mix mix = op.reducers[result] == Reducer::max ? Mix::largest : Mix::scale;
    for (const Geometry& stage : {Geometry{domain.samples, domain.channels, {end.cell.x, domain.cell.y}},
                                  Geometry{domain.samples, domain.channels, end.cell},
                                  Geometry{domain.samples, end.channels, end.cell}, end}) {
      if (stage != partial.geometry) partial = reduced(partial, stage, mix);
    }
    keep(output, std::move(partial), mix == Mix::largest ? bounds : unbounded);
  }

  Tensor reduced(const Tensor& x, const Geometry& geometry, Mix mix) {
    Tensor result = script_.new_tensor(geometry, {});
    draw_tensor(script_, reduction_sum(x, geometry, mix), {}, result);
    return result;
  }

  /// A convolution, matmul, pool or resampling, and the map after it if there is one.
  void draw_sum(std::span<const Node> parts) {
    const Node& node = parts[0];
    const Value& input = node.inputs[0];
    const Value& output = node.outputs[0];
    const Format narrow = script_.limits().half_targets ? Format::half : Format::fixed;
    Geometry geometry = Geometry::of(output.shape);
    Extremes bounds = unbounded;
    Sum sum;
    if (node.as<Matmul>() != nullptr) {
      geometry = {output.size() / output.shape.back(), output.shape.back()};
      Geometry rows = own_geometry(input);
      if (rows.samples != geometry.samples) rows = {geometry.samples, input.shape.back()};
      sum = matmul_sum(node, tensor_of(input, rows, narrow), place_of(node.inputs[1]));
    } else if (const Tensor& x = tensor_of(input, Geometry::of(input.shape), narrow);
               node.as<Conv>() != nullptr) {
      sum = convolution_sum(node, x, place_of(node.inputs[1]));
    } else {
      sum = window_sum(script_, node, x);
      // An average may count the zeros of its padding.
      bounds = joined(x.bounds, {});
    }
    Formula formula;
    if (parts.size() > 1) std::tie(formula, bounds) = formula_of(parts[1], 0, output, bounds);
    draw_tensor(script_, sum, formula, new_result(parts.back().outputs[0], geometry, bounds));
  }

  void download(const Value& output) {
    const Tensor& tensor = tensor_of(output, own_geometry(output));
    const auto is_wide = [](const Plane& plane) { return plane.sheet->codec.format == Format::wide; };
    script_.download(
        std::ranges::all_of(tensor.planes, is_wide) ? tensor : reduced(tensor, tensor.geometry, Mix::scale),
        output);
  }

  const Scene& scene_;
  Script script_;
  std::set<int> exported_;
  std::map<int, int> roots_;  ///< Of the reshapes. The maps below go by these.
  std::map<int, Forms> drawn_;
  std::map<std::pair<int, Format>, std::deque<Tensor>> uploaded_;
  const Node* step_ = nullptr;
};

}  // namespace

Drawing plan_scene(const Scene& scene, Script script) { return Planner(scene, std::move(script)).run(); }

}  // namespace lamina::gles
