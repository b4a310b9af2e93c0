#include <algorithm>
#include <cmath>

#include "config/keys.hpp"
#include "formats/onnx/primitives.hpp"
#include "formats/onnx/writer.hpp"
#include "layers/shapes.hpp"

// The operators that other programs recognise a layer by. They also hold for any size of input, where the
// layer's ops spell out the extents of one.

namespace lamina::onnx {
namespace {

/// Each function returns the name of the result, or an empty one to leave the layer to its ops.
class Forms {
 public:
  Forms(Writer& writer, WrittenLayer& layer) : writer_(writer), layer_(layer), options_(layer.options) {}

  std::string write() {
    using Form = std::string (Forms::*)();
    static const std::map<std::string, Form> forms = {{"conv", &Forms::conv},
                                                      {"conv_transpose", &Forms::conv},
                                                      {"dense", &Forms::dense},
                                                      {"max_pool", &Forms::pool},
                                                      {"avg_pool", &Forms::pool},
                                                      {"batch_norm", &Forms::batch_norm},
                                                      {"instance_norm", &Forms::instance_norm},
                                                      {"group_norm", &Forms::group_norm},
                                                      {"layer_norm", &Forms::layer_norm},
                                                      {"local_response_norm", &Forms::local_response_norm},
                                                      {"relu6", &Forms::clip},
                                                      {"clip", &Forms::clip},
                                                      {"leaky_relu", &Forms::leaky_relu},
                                                      {"prelu", &Forms::prelu},
                                                      {"mish", &Forms::mish},
                                                      {"hard_sigmoid", &Forms::hard_sigmoid},
                                                      {"softmax", &Forms::softmax},
                                                      {"log_softmax", &Forms::softmax},
                                                      {"reshape", &Forms::reshape},
                                                      {"view", &Forms::reshape},
                                                      {"channel_shuffle", &Forms::channel_shuffle},
                                                      {"pixel_shuffle", &Forms::pixel_shuffle},
                                                      {"slice", &Forms::slice},
                                                      {"pad", &Forms::pad},
                                                      {"upsample", &Forms::upsample},
                                                      {"resize", &Forms::resize},
                                                      {"constant", &Forms::constant},
                                                      {"range", &Forms::range},
                                                      {"expand", &Forms::expand},
                                                      {"formula", &Forms::formula},
                                                      {"reduce", &Forms::reduce}};
    static const std::map<std::string, std::string> plain = {{"flatten", "Flatten"},
                                                             {"global_avg_pool", "GlobalAveragePool"},
                                                             {"hard_swish", "HardSwish"},
                                                             {"matmul", "MatMul"}};
    if (plain.contains(type())) return writer_.add(plain.at(type()), inputs());
    return forms.contains(type()) ? (this->*forms.at(type()))() : "";
  }

 private:
  [[nodiscard]] const std::string& type() const { return layer_.description.type; }
  [[nodiscard]] const Value& input() const { return layer_.inputs[0]; }
  std::string x() { return writer_.name_of(input()); }

  Writer::Names inputs() {
    Writer::Names names;
    for (const Value& value : layer_.inputs) names.push_back(writer_.name_of(value));
    return names;
  }

  float real(const std::string& key, double fallback) {
    return static_cast<float>(options_.get_or(key, fallback));
  }
  Attributes with_epsilon(Attributes attributes = {}) {
    attributes["epsilon"] = real("eps", 1e-5);
    return attributes;
  }
  std::string bias() { return options_.get_or("bias", true) ? writer_.weight("bias") : ""; }

  /// An option as it was written, with its sizes left open.
  [[nodiscard]] Formulas formulas(const std::string& key, Formulas fallback = {}) const {
    Options written = layer_options(layer_.description);
    if (!written.has(key)) return fallback;
    Formulas all;
    for (const Setting& item : items_of(written, key))
      all.push_back(Formula::parse(item.text.substr(item.text.starts_with('+') ? 1 : 0)));
    return all;
  }

  /// The axes that the option names, or else the spatial ones.
  Shape axes() {
    const auto given = options_.find<Shape>("axes");
    const std::vector<int> all = given ? axes_of(*given, input()) : axes_from(2, input());
    return {all.begin(), all.end()};
  }

  /// With an entry for every axis of the input: `values` for `axes()`, and `others` for the rest.
  Formulas for_all_axes(std::span<const Formula> values, Formulas others) {
    std::size_t place = 0;
    for (const Index axis : axes()) others[axis] = values[place++ % values.size()];
    return others;
  }

  std::string filled(const Shape& shape, double value) {
    return writer_.constant(Tensor::of(Type::float32, shape, Formulas(element_count(shape), value)));
  }

  /// A tensor with an element for each channel, ready to broadcast.
  std::string per_channel(const std::string& local) {
    Shape shape(input().rank() - 1, 1);
    shape[0] = -1;
    return writer_.add("Reshape", {writer_.weight(local), writer_.integers(shape)});
  }

  std::string shaped_like_input(const std::string& y) {
    return writer_.add("Reshape", {y, writer_.add("Shape", {x()})});
  }

  /// ONNX Runtime has `auto_pad` only for windows without gaps.
  Attributes padding_rule(const Window& window) {
    const Setting* padding = options_.raw("padding");
    const bool has_gaps = element_count(window.dilation) > 1 ||
                          !std::ranges::equal(window.kernel, window.stride, std::greater_equal());
    if (padding == nullptr || !padding->text.starts_with("same_") || has_gaps) return {};
    return {{"auto_pad", padding->text == "same_upper" ? "SAME_UPPER" : "SAME_LOWER"}};
  }

  std::string conv() {
    const Node& node = layer_.nodes[0];
    const auto* op = node.as<Conv>();
    return write_convolution(writer_, node, bias(), op != nullptr ? padding_rule(op->window) : Attributes{});
  }

  std::string pool() {
    Attributes attributes = padding_rule(std::get<Pool>(layer_.nodes[0].op).window);
    if (options_.get_or("ceil_mode", false)) attributes["ceil_mode"] = Index{1};
    return write_pool(writer_, layer_.nodes[0], std::move(attributes));
  }

  std::string dense() {
    const std::string weight = writer_.weight("weight");
    if (input().rank() == 2) return writer_.add("Gemm", {x(), weight, bias()}, {{"transB", Index{1}}});
    const std::string y = writer_.add("MatMul", {x(), writer_.add("Transpose", {weight})});
    return bias().empty() ? y : writer_.add("Add", {y, bias()});
  }

  std::string batch_norm() {
    return writer_.add("BatchNormalization",
                       {x(), writer_.weight("weight"), writer_.weight("bias"), writer_.weight("running_mean"),
                        writer_.weight("running_var")},
                       with_epsilon({{"momentum", 1 - real("momentum", 0.1)}}));
  }

  std::string standardised(const std::string& grouped, Index groups) {
    return writer_.add("InstanceNormalization", {grouped, filled({groups}, 1), filled({groups}, 0)},
                       with_epsilon());
  }

  std::string instance_norm() {
    if (!options_.get_or("affine", false)) return standardised(x(), input().shape[1]);
    return writer_.add("InstanceNormalization", {x(), writer_.weight("weight"), writer_.weight("bias")},
                       with_epsilon());
  }

  std::string group_norm() {
    const auto groups = options_.get<Index>("groups");
    const std::string grouped = writer_.add("Reshape", {x(), writer_.integers({0, groups, -1})});
    std::string y = shaped_like_input(standardised(grouped, groups));
    if (!options_.get_or("affine", true)) return y;
    return writer_.add("Add", {writer_.add("Mul", {y, per_channel("weight")}), per_channel("bias")});
  }

  std::string layer_norm() {
    const auto axes = options_.get_or<Index>("last_axes", 1);
    const bool affine = options_.get_or("affine", true);
    const Shape shape(input().shape.end() - axes, input().shape.end());
    return writer_.add("LayerNormalization",
                       {x(), affine ? writer_.weight("weight") : filled(shape, 1), affine ? bias() : ""},
                       with_epsilon({{"axis", -axes}}));
  }

  /// With an even size the two definitions centre the window differently, and ONNX Runtime takes only
  /// pictures.
  std::string local_response_norm() {
    const auto size = options_.get<Index>("size");
    if (size % 2 == 0 || input().rank() != 4) return {};
    return writer_.add("LRN", {x()},
                       {{"size", size},
                        {"alpha", real("alpha", 1e-4)},
                        {"beta", real("beta", 0.75)},
                        {"bias", real("k", 1)}});
  }

  std::string clip() {
    if (type() == "relu6") return writer_.add("Clip", {x(), writer_.real(0), writer_.real(6)});
    const auto bound = [&](const char* key) { return options_.has(key) ? writer_.real(real(key, 0)) : ""; };
    return writer_.add("Clip", {x(), bound("min"), bound("max")});
  }

  std::string leaky_relu() { return writer_.add("LeakyRelu", {x()}, {{"alpha", real("slope", 0.01)}}); }
  std::string prelu() { return writer_.add("PRelu", {x(), per_channel("weight")}); }
  std::string mish() {
    return writer_.add("Mul", {x(), writer_.add("Tanh", {writer_.add("Softplus", {x()})})});
  }
  std::string hard_sigmoid() { return writer_.add("HardSigmoid", {x()}, {{"alpha", 1.0F / 6}}); }

  std::string softmax() {
    return writer_.add(type() == "softmax" ? "Softmax" : "LogSoftmax", {x()},
                       {{"axis", options_.get_or<Index>("axis", 1)}});
  }

  std::string reshape() {
    Formulas shape = formulas("shape");
    if (type() == "reshape") shape.insert(shape.begin(), 0);
    return writer_.add("Reshape", {x(), writer_.list(shape)});
  }

  std::string channel_shuffle() {
    const auto groups = options_.get<Index>("groups");
    const std::string apart =
        writer_.add("Reshape", {x(), writer_.integers({0, groups, input().shape[1] / groups, -1})});
    return shaped_like_input(writer_.add("Transpose", {apart}, {{"perm", Shape{0, 2, 1, 3}}}));
  }

  std::string pixel_shuffle() {
    if (input().rank() != 4) return {};
    return writer_.add("DepthToSpace", {x()},
                       {{"blocksize", options_.get_or<Index>("scale", 2)}, {"mode", "CRD"}});
  }

  std::string slice() {
    const auto step = options_.get_or<Index>("step", 1);
    const double far_end =
        step > 0 ? std::numeric_limits<std::int32_t>::max() : std::numeric_limits<std::int32_t>::min();
    return writer_.add("Slice",
                       {x(), writer_.list(formulas("start", {step > 0 ? 0.0 : -1.0})),
                        writer_.list(formulas("stop", {far_end})),
                        writer_.integers({options_.get_or<Index>("axis", 1)}), writer_.integers({step})});
  }

  std::string pad() {
    const auto mode = options_.get_or<std::string>("mode", "constant");
    if (mode == "circular") return {};
    const Formulas amounts = formulas("padding");
    const std::size_t side = amounts.size() == 2 * axes().size() ? amounts.size() / 2 : amounts.size();
    Formulas pads = for_all_axes(std::span(amounts).first(side), Formulas(input().rank()));
    for (Formula& after : for_all_axes(std::span(amounts).last(side), Formulas(input().rank())))
      pads.push_back(std::move(after));
    return writer_.add(
        "Pad",
        {x(), writer_.list(pads), mode == "constant" ? writer_.computed(formulas("value", {0})[0]) : ""},
        {{"mode", mode == "replicate" ? "edge" : mode}});
  }

  std::string scaled(const Formulas& scales, Attributes attributes) {
    const std::string all = writer_.list(for_all_axes(scales, Formulas(input().rank(), 1)), Type::float32);
    return writer_.add("Resize", {x(), "", all}, std::move(attributes));
  }

  std::string upsample() {
    const Formulas scales = formulas("scale", {2});
    if (options_.get_or<std::string>("mode", "nearest") != "nearest")
      return scaled(scales, {{"mode", "linear"}});
    // The mode is ONNX's default, but ncnn's converter knows the node only where it is spelled out.
    return scaled(
        scales,
        {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}});
  }

  std::string resize() {
    const auto mode = options_.get_or<std::string>("mode", "nearest");
    const auto coordinates = options_.get_or<std::string>("coordinates", "half_pixel");
    const bool is_newer = options_.get_or("antialias", false) || coordinates == "half_pixel_symmetric" ||
                          (options_.has("size") && options_.has("scale"));
    const bool is_common =
        input().rank() > 2 && (mode != "cubic" || input().rank() == 4) &&
        std::ranges::equal(std::span(input().shape).first(2), std::span(layer_.output.shape).first(2));
    if (is_newer || !is_common || coordinates == "tf_half_pixel_for_nn") return {};
    Attributes attributes = {{"mode", mode}, {"coordinate_transformation_mode", coordinates}};
    if (mode == "nearest")
      attributes["nearest_mode"] = options_.get_or<std::string>("rounding", "round_prefer_floor");
    if (mode == "cubic") {
      attributes["cubic_coeff_a"] = real("cubic_a", -0.75);
      attributes["exclude_outside"] = Index{options_.get_or("exclude_outside", false) ? 1 : 0};
    }
    if (options_.has("scale")) return scaled(formulas("scale"), std::move(attributes));
    Formulas extents;
    for (const Index axis : counting(0, input().rank()))
      extents.push_back(Formula::size(layer_.description.inputs[0], axis));
    return writer_.add("Resize", {x(), "", "", writer_.list(for_all_axes(formulas("size"), extents))},
                       std::move(attributes));
  }

  std::string constant() {
    const Formulas values = formulas("value");
    if (are_numbers(values)) return {};
    return writer_.add("Reshape",
                       {writer_.list(values, Type::float32), writer_.integers(layer_.output.shape)});
  }

  std::string range() {
    const auto end = [&](const char* key, double fallback) {
      return writer_.computed(formulas(key, {fallback})[0]);
    };
    return writer_.add("Range", {end("start", 0), end("stop", 0), end("step", 1)});
  }

  std::string expand() { return writer_.add("Expand", {x(), writer_.list(formulas("shape"))}); }

  std::string formula() {
    const Formula value = formulas("value")[0];
    std::set<Index> read;
    std::ignore = value.replacing(Formula::Kind::input, [&](const Formula& term) {
      read.insert(term.index());
      return term;
    });
    const Writer::Names names = inputs();
    std::string y = writer_.computed(value, names);
    for (const Index position : counting(0, std::ssize(names))) {
      if (!read.contains(position)) y = writer_.add("Expand", {y, writer_.add("Shape", {names[position]})});
    }
    return y;
  }

  std::string reduce() {
    static const std::map<std::string, std::string> operators = {
        {"mean", "ReduceMean"}, {"max", "ReduceMax"}, {"min", "ReduceMin"}, {"product", "ReduceProd"},
        {"sum", "ReduceSum"},   {"argmax", "ArgMax"}, {"argmin", "ArgMin"}};
    const std::string& name = operators.at(options_.get<std::string>("op"));
    Attributes attributes = {{"keepdims", Index{options_.get_or("keep", true) ? 1 : 0}}};
    if (name == "ReduceSum") return writer_.add(name, {x(), writer_.integers(axes())}, attributes);
    if (name.starts_with("Reduce")) {
      attributes["axes"] = axes();
      return writer_.add(name, {x()}, attributes);
    }
    attributes["axis"] = axes()[0];
    return writer_.cast(writer_.add(name, {x()}, attributes), Type::float32);
  }

  Writer& writer_;
  WrittenLayer& layer_;
  Options& options_;
};

}  // namespace

std::string write_layer(Writer& writer, WrittenLayer& layer) {
  std::string result = Forms(writer, layer).write();
  if (!result.empty()) return result;
  write_nodes(writer, layer.nodes);
  return writer.name_of(layer.output);
}

}  // namespace lamina::onnx
