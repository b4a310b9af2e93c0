#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.hpp"
#include "graph/geometry.hpp"
#include "graph/require.hpp"

// Operators that are layers of a network: convolutions, pools, norms, products and resizing.

namespace lamina::onnx {
namespace {

constexpr std::string_view window_attributes =
    "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER| dilations kernel_shape pads strides ";

bool is_all(const Shape& values, Index value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

/// An attribute with a number for each spatial axis.
Shape per_axis(const Use& use, std::string_view name, Index fallback) {
  const Index axes = std::max<Index>(use.in(0).rank() - 2, 0);
  Shape values = use.node.get_or(name, Shape(axes, fallback));
  require(std::ssize(values) == axes, "it has {} {} for {} spatial axes", values.size(), name, axes);
  return values;
}

bool pads_to_fit(const Use& use) { return use.node.word("auto_pad", "").starts_with("SAME"); }

LayerOptions window_options(const Use& use, const Shape& kernel) {
  LayerOptions options = {{"kernel", kernel}, {"stride", per_axis(use, "strides", 1)}};
  if (const Shape dilation = per_axis(use, "dilations", 1); !is_all(dilation, 1))
    options.emplace_back("dilation", dilation);
  const std::string rule = use.node.word("auto_pad", "");
  const Shape pads = use.node.get_or<Shape>("pads", {});
  if (pads_to_fit(use)) {
    options.emplace_back("padding", rule == "SAME_UPPER" ? "same_upper" : "same_lower");
  } else if (rule != "VALID" && !is_all(pads, 0)) {
    require(pads.size() == 2 * kernel.size(), "it has {} pads for {} spatial axes", pads.size(),
            kernel.size());
    options.emplace_back("padding", pads);
  }
  return options;
}

/// What Conv and ConvTranspose have in common.
struct Filters {
  Filters(const Use& use, bool transposed) : weights{{"weight", use.constant(1, "weight")}} {
    const Shape& shape = use.in(1).shape;
    require(shape.size() >= 3 && shape.size() == use.in(0).shape.size(),
            "weights of shape {} do not fit an input of {}", shape_text(shape), shape_text(use.in(0).shape));
    kernel.assign(shape.begin() + 2, shape.end());
    const Formula groups = Formula::whole(use.node.whole("group", 1));
    options = window_options(use, kernel);
    options.emplace(options.begin(), "channels",
                    transposed ? Formula::whole(shape[1]) * groups : Formula::whole(shape[0]));
    if (groups != 1) options.emplace_back("groups", groups);
    if (use.has(2)) {
      weights.emplace_back("bias", use.constant(2, "bias"));
    } else {
      options.emplace_back("bias", false);
    }
  }

  Weights weights;
  Shape kernel;
  LayerOptions options;
};

Operand conv(Use& use) {
  const Filters filters(use, false);
  return use.model.add_per_sample("conv", use.in(0), filters.options, filters.weights);
}

Operand conv_transpose(Use& use) {
  auto [weights, kernel, options] = Filters(use, true);
  const Operand& x = use.in(0);
  Formulas extra = formulas_of(per_axis(use, "output_padding", 0));
  if (pads_to_fit(use) || use.node.has("output_shape")) {
    const Formulas stride = formulas_of(per_axis(use, "strides", 1));
    const Formulas dilation = formulas_of(per_axis(use, "dilations", 1));
    const Formulas wanted = formulas_of(use.node.get_or<Shape>("output_shape", {}));
    require(wanted.empty() || wanted.size() >= kernel.size(), "its output_shape is too short");
    Formulas padding(2 * kernel.size());
    for (Index axis = 0; axis < std::ssize(kernel); ++axis) {
      Formula excess = extra[axis] + (Formula::whole(kernel[axis]) - 1) * dilation[axis] + 1 - stride[axis];
      if (!wanted.empty()) {
        excess = excess + stride[axis] * use.model.extent(x, axis + 2) -
                 *(wanted.end() - std::ssize(kernel) + axis);
      }
      const Formula total = Formula::call("max", {excess, 0});
      const bool upper = use.node.word("auto_pad", "") == "SAME_UPPER";
      padding[axis] = Formula::call(upper ? "floor" : "ceil", {total / 2});
      padding[axis + std::ssize(kernel)] = total - padding[axis];
      extra[axis] = extra[axis] + total - excess;
    }
    options.emplace_back("padding", padding);
  }
  if (extra != Formulas(extra.size())) options.emplace_back("output_padding", extra);
  return use.model.add_per_sample("conv_transpose", x, options, weights);
}

Operand pooled(Use& use, const std::string& layer, const Operand& x, LayerOptions options = {}) {
  for (Option& option : window_options(use, use.node.get<Shape>("kernel_shape")))
    options.push_back(std::move(option));
  if (use.node.flag("ceil_mode") && !pads_to_fit(use)) {
    require(use.node.word("auto_pad", "") != "VALID", "ceil_mode with auto_pad = VALID is not supported");
    options.emplace_back("ceil_mode", true);
  }
  return use.model.add_per_sample(layer, x, options);
}

Operand average_pool(Use& use) {
  return pooled(use, "avg_pool", use.in(0), {{"count_include_pad", use.node.flag("count_include_pad")}});
}

/// The p-norm that a function gives of the sums of powers.
Operand lp_norm(Use& use, const std::function<Operand(const Operand&)>& sum) {
  const Operand p = Operand::number(static_cast<double>(use.node.whole("p", 2)));
  return computed(use.model, "pow(a, 1 / b)",
                  {sum(computed(use.model, "pow(abs(a), b)", {use.in(0), p})), p});
}

Operand lp_pool(Use& use) {
  return lp_norm(use, [&](const Operand& powers) {
    const auto taps = static_cast<double>(element_count(use.node.get<Shape>("kernel_shape")));
    return computed(use.model, "a * b", {pooled(use, "avg_pool", powers), Operand::number(taps)});
  });
}

Operand lp_norm_over(Use& use, const Shape& axes) {
  return lp_norm(use, [&](const Operand& powers) { return reduced(use.model, powers, "sum", axes, true); });
}

Operand lp_normalization(Use& use) {
  const Operand norm = lp_norm_over(use, {use.in(0).axis(use.node.whole("axis", -1))});
  return computed(use.model, "a / where(b, b, 1)", {use.in(0), norm});
}

Option epsilon(const Use& use) { return {"eps", use.node.real("epsilon", 1e-5F)}; }

Weights scale_and_bias(const Use& use) {
  return {{"weight", use.constant(1, "scale")}, {"bias", use.constant(2, "bias")}};
}

Operand batch_norm(Use& use) {
  Weights weights = scale_and_bias(use);
  weights.emplace_back("running_mean", use.constant(3, "mean"));
  weights.emplace_back("running_var", use.constant(4, "variance"));
  const double momentum = std::clamp(std::round((1 - use.node.real("momentum", 0.9F)) * 1e6) / 1e6, 0.0, 1.0);
  return use.model.add_per_sample("batch_norm", use.in(0), {epsilon(use), {"momentum", momentum}}, weights);
}

Operand instance_norm(Use& use) {
  return use.model.add_per_sample("instance_norm", use.in(0), {epsilon(use), {"affine", true}},
                                  scale_and_bias(use));
}

Operand group_norm(Use& use) {
  const Operand& x = use.in(0);
  const Index groups = use.node.get<Index>("num_groups");
  Weights weights = scale_and_bias(use);
  // Before opset 21 they were given for each group.
  for (auto& [name, tensor] : weights) {
    if (tensor.size() != groups || groups == 0) continue;
    const Formula members = Formula::whole(x.shape[x.axis(1)] / groups);
    tensor = reshaped(use.model, expanded(use.model, reshaped(use.model, tensor, {-1, 1}), {members}), {-1});
  }
  return use.model.add_per_sample("group_norm", x, {{"groups", groups}, epsilon(use)}, weights);
}

Shape last_axes(const Use& use) {
  return counting(use.in(0).axis(use.node.whole("axis", -1)), use.in(0).rank());
}

/// One over the root of the mean of the squares.
Operand inverse_rms(Use& use, const Operand& x) {
  const Operand squares = reduced(use.model, computed(use.model, "a * a", {x}), "mean", last_axes(use), true);
  return computed(use.model, "1 / sqrt(a + b)", {squares, Operand::number(use.node.real("epsilon", 1e-5F))});
}

Operand layer_norm(Use& use) {
  Assembly& model = use.model;
  const Operand& x = use.in(0);
  const Shape axes = last_axes(use);
  model.works_along(x, axes);
  if (use.outputs > 1) {
    const Operand mean = reduced(model, x, "mean", axes, true);
    use.later_outputs = {mean, inverse_rms(use, computed(model, "a - b", {x, mean}))};
  }
  const auto is_ordinary = [&](std::size_t position) {
    const Operand& given = use.in(position);
    return given.known && std::ranges::equal(given.shape, std::span(x.shape).last(axes.size()));
  };
  LayerOptions options = {{"last_axes", std::ssize(axes)}, epsilon(use)};
  if (is_ordinary(1) && !use.has(2)) {
    options.emplace_back("bias", false);
    return model.add("layer_norm", {x}, options, {{"weight", use.constant(1, "scale")}});
  }
  if (is_ordinary(1) && is_ordinary(2)) return model.add("layer_norm", {x}, options, scale_and_bias(use));
  options.emplace_back("affine", false);
  return computed(
      model, "a * b + c",
      {model.add("layer_norm", {x}, options), use.in(1), use.has(2) ? use.in(2) : Operand::number(0)});
}

Operand rms_norm(Use& use) {
  return computed(use.model, "a * b * c", {use.in(0), inverse_rms(use, use.in(0)), use.in(1)});
}

Operand mean_variance_norm(Use& use) {
  Assembly& model = use.model;
  const Operand& x = use.in(0);
  const Shape axes = use.node.has("axes") ? use.axes(1, x) : Shape{0, 2, 3};
  const Operand deviation = computed(model, "a - b", {x, reduced(model, x, "mean", axes, true)});
  const Operand variance = reduced(model, computed(model, "a * a", {deviation}), "mean", axes, true);
  return computed(model, "a / (sqrt(b) + c)",
                  {deviation, variance, Operand::number(use.node.real("epsilon", 1e-9F))});
}

Operand local_response_norm(Use& use) {
  const Operation& node = use.node;
  require(node.get<Index>("size") % 2 == 1, "an even size is not supported");
  return use.model.add_per_sample("local_response_norm", use.in(0),
                                  {{"size", node.get<Index>("size")},
                                   {"alpha", node.real("alpha", 1e-4F)},
                                   {"beta", node.real("beta", 0.75F)},
                                   {"k", node.real("bias", 1)}});
}

bool is_weight_matrix(const Operand& x) { return x.known && x.known->terms.empty() && x.rank() == 2; }

/// `weight` is [units, features].
Operand dense(Assembly& model, const Operand& x, const Operand& weight, const Operand* bias) {
  LayerOptions options = {{"units", weight.shape[0]}};
  Weights weights = {{"weight", weight}};
  if (bias != nullptr) {
    weights.emplace_back("bias", reshaped(model, *bias, {-1}));
  } else {
    options.emplace_back("bias", false);
  }
  if (x.rank() != 2) options.emplace_back("last_axis", true);
  model.works_along(x, {x.rank() - 1});
  return model.add("dense", {x}, options, weights);
}

Operand mat_mul(Use& use) {
  if (!is_weight_matrix(use.in(1))) return multiplied(use.model, use.in(0), use.in(1));
  return dense(use.model, use.in(0), transposed(use.model, use.in(1), {1, 0}), nullptr);
}

Operand gemm(Use& use) {
  Assembly& model = use.model;
  const auto matrix = [&](std::size_t position, bool flipped) {
    return transposed(model, use.in(position), flipped ? Shape{1, 0} : Shape{0, 1});
  };
  const Operand a = matrix(0, use.node.flag("transA"));
  const double alpha = use.node.real("alpha", 1);
  const double beta = use.node.real("beta", 1);
  Operand product;
  if (is_weight_matrix(use.in(1))) {
    const Operand weight = matrix(1, !use.node.flag("transB"));
    const Index units = weight.shape[0];
    const bool has_bias = use.has(2) && use.in(2).known && alpha == 1 && beta == 1 &&
                          (use.in(2).shape == Shape{units} || use.in(2).shape == Shape{1, units});
    product = dense(model, a, weight, has_bias ? &use.constant(2, "bias") : nullptr);
    if (has_bias) return product;
  } else {
    product = multiplied(model, a, matrix(1, use.node.flag("transB")));
  }
  return computed(
      model, "a * b + c * d",
      {product, Operand::number(alpha), use.has(2) ? use.in(2) : Operand::number(0), Operand::number(beta)});
}

Operand dropout(Use& use) {
  const Operand& x = use.in(0);
  const double rate = use.has(1) ? use.in(1).lone_number().value_or(0.5) : use.node.real("ratio", 0.5F);
  const bool trains = use.has(2) && use.constant(2, "training_mode").lone_number() != 0.0;
  require(!trains || rate == 0, "training_mode = 1 is not supported");
  if (use.outputs > 1) use.later_outputs = {computed(use.model, "1", {x}, Type::boolean)};
  return use.model.add("dropout", {x}, {{"rate", rate}});
}

/// What a Resize or an Upsample does to which axes.
class Resizing {
 public:
  explicit Resizing(const Use& use) : use_(use), x_(use.in(0)) {
    const bool is_modern = use.node.type == "Resize" && use.document.opset >= 11;
    mode_ = use.node.word("mode", "nearest");
    coordinates_ = use.node.word("coordinate_transformation_mode", is_modern ? "half_pixel" : "asymmetric");
    rounding_ = use.node.word("nearest_mode", is_modern ? "round_prefer_floor" : "floor");
    sizes_ = use.list(3, "sizes");
    if (sizes_.empty()) scales_ = use.list(is_modern ? 2 : 1, "scales");
    for (Formula& scale : scales_) {
      if (const auto number = scale.number()) scale = decimal(static_cast<float>(*number));
    }
    axes_ = use.node.has("axes") ? use.axes(4, x_) : counting(0, x_.rank());
    require(sizes_.size() + scales_.size() == axes_.size(), "it needs a size or a scale for each of {} axes",
            axes_.size());
    keep_aspect_ratio(use.node.word("keep_aspect_ratio_policy", "stretch"));
    drop_unchanged_axes();
    if (!is_modern && mode_ == "nearest") round_as_opset_10();
    if (coordinates_ == "align_corners") refuse_fractions();
  }

  Operand add_to(Assembly& model) const {
    if (axes_.empty()) return x_;
    model.works_along(x_, axes_);
    if (is_upsample()) return model.add("upsample", {x_}, {{"scale", scales_}, {"mode", mode_}});
    const Operation& node = use_.node;
    LayerOptions options = {{"axes", axes_}, {"mode", mode_}, {"coordinates", coordinates_}};
    if (!sizes_.empty()) options.emplace_back("size", sizes_);
    if (!scales_.empty()) options.emplace_back("scale", scales_);
    if (mode_ == "nearest") options.emplace_back("rounding", rounding_);
    if (mode_ == "cubic") options.emplace_back("cubic_a", node.real("cubic_coeff_a", -0.75F));
    for (const char* flag : {"antialias", "exclude_outside"}) {
      if (node.flag(flag)) options.emplace_back(flag, true);
    }
    return model.add("resize", {x_}, options);
  }

 private:
  void keep_aspect_ratio(const std::string& policy) {
    if (policy == "stretch" || sizes_.empty()) return;
    Formula scale = sizes_[0] / use_.model.extent(x_, axes_[0]);
    for (std::size_t i = 1; i < axes_.size(); ++i) {
      const Formula own = sizes_[i] / use_.model.extent(x_, axes_[i]);
      scale = Formula::call(policy == "not_larger" ? "min" : "max", {scale, own});
    }
    scales_.assign(axes_.size(), scale);
    for (std::size_t i = 0; i < axes_.size(); ++i)
      sizes_[i] = Formula::call("floor", {scale * use_.model.extent(x_, axes_[i]) + 0.5});
  }

  /// Files give sizes or scales for the batch and the channels too.
  void drop_unchanged_axes() {
    for (Index i = std::ssize(axes_) - 1; i >= 0; --i) {
      const Index axis = axes_[i];
      if (axis >= 2 || x_.rank() < 3) continue;
      // Axis 1 may be a picture's height, which has this size in the trial alone.
      const auto keeps = [&](const Formula& size) {
        return axis == 0 ? use_.model.tried(size) == static_cast<double>(x_.shape[0])
                         : size == use_.model.extent(x_, 1);
      };
      const bool same = sizes_.empty() ? use_.model.tried(scales_[i]) == 1 : keeps(sizes_[i]);
      require(same || axis > 0, "resizing the batch axis is not supported");
      if (!same) continue;
      axes_.erase(axes_.begin() + i);
      for (Formulas* list : {&sizes_, &scales_}) {
        if (!list->empty()) list->erase(list->begin() + i);
      }
    }
  }

  /// The operator's text leaves it open. ONNX Runtime rounds down to enlarge, and up to shrink.
  void round_as_opset_10() {
    const auto shrinks = [&](const Formula& scale) { return use_.model.tried(scale) < 1; };
    const auto grows = [&](const Formula& scale) { return use_.model.tried(scale) > 1; };
    if (std::ranges::none_of(scales_, shrinks)) return;
    require(std::ranges::none_of(scales_, grows), "shrinking one axis and enlarging another needs opset 11");
    rounding_ = "ceil";
  }

  /// Where a scale gives a fraction of a position, ONNX's own tests align the corner with the fraction, and
  /// ONNX Runtime with the last position. What PyTorch and Lamina mean is known: the latter.
  void refuse_fractions() const {
    if (!sizes_.empty() || use_.document.producer == "pytorch" || use_.document.producer == "lamina") return;
    for (std::size_t i = 0; i < axes_.size(); ++i) {
      const double extent =
          use_.model.tried(Formula::call("float", {scales_[i] * use_.model.extent(x_, axes_[i])}));
      require(extent == std::floor(extent),
              "align_corners with scales that give no whole size is not supported");
    }
  }

  [[nodiscard]] bool is_upsample() const {
    const auto is_factor = [](const Formula& scale) {
      const double number = scale.number().value_or(0);
      return number >= 1 && number <= 1024 && number == std::floor(number);
    };
    const bool samples_alike = mode_ == "nearest" ? coordinates_ == "asymmetric" && rounding_ == "floor"
                                                  : mode_ == "linear" && coordinates_ == "half_pixel";
    return samples_alike && sizes_.empty() && x_.rank() <= 5 && axes_ == counting(2, x_.rank()) &&
           std::ranges::all_of(scales_, is_factor);
  }

  const Use& use_;
  const Operand& x_;
  std::string mode_;
  std::string coordinates_;
  std::string rounding_;
  Shape axes_;
  Formulas sizes_;
  Formulas scales_;
};

Operand resize(Use& use) { return Resizing(use).add_to(use.model); }

}  // namespace

void add_layer_operators(Operators& operators) {
  const auto window = [](const char* more) { return std::string(window_attributes).append(more); };
  const auto per_sample = [](const char* layer) {
    return Operator{[=](Use& use) { return use.model.add_per_sample(layer, use.in(0)); }};
  };
  operators.merge(Operators{
      {"Conv", {conv, window("group")}},
      {"ConvTranspose", {conv_transpose, window("group output_padding output_shape")}},
      {"MaxPool",
       {[](Use& use) { return pooled(use, "max_pool", use.in(0)); }, window("ceil_mode storage_order")}},
      {"AveragePool", {average_pool, window("ceil_mode count_include_pad")}},
      {"LpPool", {lp_pool, window("ceil_mode=0 p")}},
      {"GlobalAveragePool", per_sample("global_avg_pool")},
      {"GlobalMaxPool", per_sample("global_max_pool")},
      {"GlobalLpPool", {[](Use& use) { return lp_norm_over(use, counting(2, use.in(0).rank())); }, "p"}},
      {"BatchNormalization", {batch_norm, "epsilon momentum is_test=1 spatial=1 training_mode=0"}},
      {"InstanceNormalization", {instance_norm, "epsilon"}},
      {"GroupNormalization", {group_norm, "epsilon num_groups stash_type"}},
      {"LayerNormalization", {layer_norm, "axis epsilon stash_type", 3}},
      {"RMSNormalization", {rms_norm, "axis epsilon stash_type"}},
      {"LpNormalization", {lp_normalization, "axis p"}},
      {"MeanVarianceNormalization", {mean_variance_norm, "axes epsilon"}},
      {"LRN", {local_response_norm, "alpha beta bias size"}},
      {"Gemm", {gemm, "alpha beta broadcast transA transB"}},
      {"MatMul", {mat_mul}},
      {"Dropout", {dropout, "is_test=1 ratio seed", 2}},
      {"Upsample", {resize, "mode=nearest|linear scales"}},
      {"Resize",
       {resize,
        "antialias axes cubic_coeff_a exclude_outside extrapolation_value mode=nearest|linear|cubic "
        "keep_aspect_ratio_policy=stretch|not_larger|not_smaller "
        "nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
        "coordinate_transformation_mode=half_pixel|half_pixel_symmetric|pytorch_half_pixel|align_corners|"
        "asymmetric|tf_half_pixel_for_nn"}},
  });
}

}  // namespace lamina::onnx
