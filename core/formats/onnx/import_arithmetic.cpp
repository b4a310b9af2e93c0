#include <algorithm>
#include <cmath>

#include "formats/onnx/operators.hpp"
#include "graph/require.hpp"

// Operators that work element by element, and reductions.

namespace lamina::onnx {
namespace {

/// An attribute and its default.
using Coefficient = std::pair<const char*, float>;

/// The inputs are `a`, `b` and so on, and the coefficients take the letters after them.
Operator formula(const std::string& text, std::size_t inputs,
                 const std::vector<Coefficient>& coefficients = {}, std::optional<Type> type = {}) {
  std::string attributes = "broadcast";
  for (const auto& [name, fallback] : coefficients) attributes.append(" ").append(name);
  return {[=](Use& use) {
            Operands operands;
            for (std::size_t i = 0; i < inputs; ++i) operands.push_back(use.in(i));
            for (const auto& [name, fallback] : coefficients)
              operands.push_back(Operand::number(use.node.real(name, fallback)));
            return computed(use.model, text, operands, type);
          },
          attributes};
}

Operator test(const std::string& text, std::size_t inputs) {
  return formula(text, inputs, {}, Type::boolean);
}

/// An ordinary layer, unless the input is known and the formula can give the result at once.
Operand activated(Use& use, const std::string& layer, const std::string& text) {
  return use.in(0).known ? computed(use.model, text, {use.in(0)}) : use.model.add(layer, {use.in(0)});
}

Operator ordinary(const std::string& layer) {
  return {[=](Use& use) { return use.model.add(layer, {use.in(0)}); }};
}

/// Bytes wrap around. Wider integers are taken never to overflow.
Operand wrapped(Assembly& model, const Operand& x) {
  if (x.type == Type::uint8) return computed(model, "a - floor(a / 256) * 256", {x});
  return x.type == Type::int8 ? computed(model, "a - floor((a + 128) / 256) * 256", {x}) : x;
}

/// An operator with a formula for reals, and one for integers.
Operator arithmetic(const std::string& of_reals, const std::string& of_integers) {
  return {[=](Use& use) {
            const std::string& text = is_real(use.in(0).type) ? of_reals : of_integers;
            return wrapped(use.model, computed(use.model, text, {use.in(0), use.in(1)}));
          },
          "broadcast"};
}

Operand add(Use& use) {
  for (const std::size_t side : {0, 1}) {
    Operand x = use.in(side);
    if (!use.model.add_bias(x, use.in(1 - side))) continue;
    x.lacks_bias = false;
    return x;
  }
  return wrapped(use.model, computed(use.model, "a + b", {use.in(0), use.in(1)}));
}

Operand mod(Use& use) {
  return computed(use.model, use.node.flag("fmod") ? "a - trunc(a / b) * b" : "a - floor(a / b) * b",
                  {use.in(0), use.in(1)});
}

Operand chained(Use& use, std::string_view text) {
  Operand result = use.in(0);
  for (std::size_t i = 1; i < use.inputs.size(); ++i) result = computed(use.model, text, {result, use.in(i)});
  return result;
}

Operand mean(Use& use) {
  const Operand count = Operand::number(static_cast<double>(use.inputs.size()));
  return computed(use.model, "a / b", {chained(use, "a + b"), count});
}

Operand clip(Use& use) {
  const auto bound = [&](std::size_t position, const char* name, float open) {
    return use.has(position) ? use.in(position) : Operand::number(use.node.real(name, open));
  };
  const Operand low = bound(1, "min", -INFINITY);
  const Operand high = bound(2, "max", INFINITY);
  const double from = low.lone_number().value_or(NAN);
  const double to = high.lone_number().value_or(NAN);
  LayerOptions options;
  if (std::isfinite(from)) options.emplace_back("min", from);
  if (std::isfinite(to)) options.emplace_back("max", to);
  const bool is_ordinary = from < to && !options.empty() && !use.in(0).known;
  if (!is_ordinary) return computed(use.model, "min(max(a, b), c)", {use.in(0), low, high});
  return from == 0 && to == 6 ? use.model.add("relu6", {use.in(0)})
                              : use.model.add("clip", {use.in(0)}, options);
}

Operand hard_sigmoid(Use& use) {
  const double slope = use.node.real("alpha", 0.2F);
  const double offset = use.node.real("beta", 0.5F);
  if (static_cast<float>(slope) == 1.0F / 6 && offset == 0.5)
    return use.model.add("hard_sigmoid", {use.in(0)});
  return computed(use.model, "min(max(a * b + c, 0), 1)",
                  {use.in(0), Operand::number(slope), Operand::number(offset)});
}

Operand prelu(Use& use) {
  const Operand& x = use.in(0);
  const Operand& slope = use.in(1);
  // Before opset 7, a list of slopes was for the channels, and not for the last axis.
  const Index channel_axis = use.document.opset < 7 ? 0 : slope.rank() - x.rank() + 1;
  const bool per_channel = x.rank() > 1 && channel_axis >= 0 && channel_axis < slope.rank() &&
                           slope.shape[channel_axis] == x.shape[1] && slope.size() == x.shape[1];
  if (!slope.known || x.rank() < 2 || (!per_channel && slope.size() != 1)) {
    return computed(use.model, "where(less(a, 0), a * b, a)", {x, slope});
  }
  const Operand slopes = reshaped(use.model, use.constant(1, "slope"), {-1});
  if (per_channel) return use.model.add_per_sample("prelu", x, {{"per_channel", true}}, {{"weight", slopes}});
  return use.model.add("prelu", {x}, {}, {{"weight", slopes}});
}

Operand cast(Assembly& model, Operand x, Type type) {
  if (type == x.type) return x;
  if (type == Type::boolean) return computed(model, "1 - equal(a, 0)", {x}, type);
  require(type != Type::bfloat16, "a cast to bfloat16 is not supported");
  if (!is_real(type) && is_real(x.type)) return computed(model, "trunc(a)", {x}, type);
  if (x.known) {
    Tensor tensor = *x.known;
    tensor.type = type;
    if (type == Type::float16) {
      HostTensor half = HostTensor::zeros({}, DType::f16);
      for (float& element : tensor.reals) {
        half.set(0, element);
        element = static_cast<float>(half.at(0));
      }
    }
    x = Operand::of(std::move(tensor), x.name);
  } else if (type == Type::float16) {
    x = model.add("cast", {x}, {{"to", "f16"}});
  }
  x.type = type;
  return wrapped(model, x);
}

/// Before opset 13, a softmax took all the axes from `axis` on together.
Operator softmax(const std::string& layer) {
  return {[=](Use& use) {
            const Operand& x = use.in(0);
            const bool flattens = use.document.opset < 13;
            const Index axis = x.axis(use.node.whole("axis", flattens ? 1 : -1));
            if (!flattens || axis == x.rank() - 1) return use.model.add_along(axis, layer, {x});
            const Formulas shape = use.model.extents(x);
            Formulas rows(shape.begin(), shape.begin() + axis);
            rows.emplace_back(-1);
            return reshaped(use.model, use.model.add_along(axis, layer, {reshaped(use.model, x, rows)}),
                            shape);
          },
          "axis"};
}

Shape reduced_axes(const Use& use) {
  const Shape axes = use.axes(1, use.in(0));
  return axes.empty() && !use.node.flag("noop_with_empty_axes") ? counting(0, use.in(0).rank()) : axes;
}

constexpr const char* reduction_attributes = "axes keepdims noop_with_empty_axes";

/// A reduction of one formula, and another formula on the result.
Operator reduction(const std::string& op, const std::string& before = "a", const std::string& after = "a") {
  return {[=](Use& use) {
            const Operand terms = computed(use.model, before, {use.in(0)});
            const bool keep = use.node.whole("keepdims", 1) != 0;
            const Operand y =
                computed(use.model, after, {reduced(use.model, terms, op, reduced_axes(use), keep)});
            const bool is_fraction = op == "mean" || after != "a";
            return is_fraction && !is_real(y.type) ? computed(use.model, "trunc(a)", {y}) : y;
          },
          reduction_attributes};
}

Operand log_sum_exp(Use& use) {
  Assembly& model = use.model;
  const Shape axes = reduced_axes(use);
  const bool keep = use.node.whole("keepdims", 1) != 0;
  // An infinite peak would turn the differences into NaN.
  const Operand peak =
      computed(model, "min(max(a, -3e38), 3e38)", {reduced(model, use.in(0), "max", axes, true)});
  const Operand sum = reduced(model, computed(model, "exp(a - b)", {use.in(0), peak}), "sum", axes, true);
  const Operand y = computed(model, "log(a) + b", {sum, peak});
  return keep ? y : reduced(model, y, "sum", axes, false);
}

Operator arg_reduction(const std::string& op) {
  return {[=](Use& use) {
            const Operand& x = use.in(0);
            const Index axis = x.axis(use.node.whole("axis", 0));
            const bool from_end = use.node.flag("select_last_index");
            Operand y = reduced(use.model, from_end ? sliced(use.model, x, axis, -1, -0x1p62, -1) : x, op,
                                {axis}, use.node.whole("keepdims", 1) != 0);
            y.type = Type::int64;
            if (!from_end) return y;
            const Operand last = Operand::of(Tensor::of(y.type, {}, {use.model.extent(x, axis) - 1}));
            return computed(use.model, "b - a", {y, last});
          },
          "axis keepdims select_last_index"};
}

}  // namespace

void add_arithmetic_operators(Operators& operators) {
  operators.merge(Operators{
      {"Add", {add, "broadcast"}},
      {"Sub", arithmetic("a - b", "a - b")},
      {"Mul", arithmetic("a * b", "a * b")},
      {"Div", arithmetic("a / b", "trunc(a / b)")},
      {"Pow", arithmetic("pow(a, b)",
                         "where(less_equal(0, b) * equal(b, floor(b)), round(pow(a, b)), trunc(pow(a, b)))")},
      {"Mod", {mod, "fmod"}},
      {"Sum", {[](Use& use) { return chained(use, "a + b"); }}},
      {"Max", {[](Use& use) { return chained(use, "max(a, b)"); }}},
      {"Min", {[](Use& use) { return chained(use, "min(a, b)"); }}},
      {"Mean", {mean}},
      {"Abs", formula("abs(a)", 1)},
      {"Neg", formula("-a", 1)},
      {"Sign", formula("less(0, a) - less(a, 0)", 1)},
      {"Reciprocal", formula("1 / a", 1)},
      {"Sqrt", formula("sqrt(a)", 1)},
      {"Exp", formula("exp(a)", 1)},
      {"Log", formula("log(a)", 1)},
      {"Erf", formula("erf(a)", 1)},
      {"Floor", formula("floor(a)", 1)},
      {"Ceil", formula("ceil(a)", 1)},
      {"Round", formula("round(a)", 1)},

      {"Equal", test("equal(a, b)", 2)},
      {"Less", test("less(a, b)", 2)},
      {"LessOrEqual", test("less_equal(a, b)", 2)},
      {"Greater", test("less(b, a)", 2)},
      {"GreaterOrEqual", test("less_equal(b, a)", 2)},
      {"Not", test("1 - a", 1)},
      {"And", test("min(a, b)", 2)},
      {"Or", test("max(a, b)", 2)},
      {"Xor", test("abs(a - b)", 2)},
      {"Where", {[](Use& use) {
         return computed(use.model, "where(a, b, c)", {use.in(0), use.in(1), use.in(2)}, use.in(1).type);
       }}},
      {"Cast",
       {[](Use& use) { return cast(use.model, use.in(0), static_cast<Type>(use.node.get<Index>("to"))); },
        "to=1|2|3|6|7|9|10|11|12|13 saturate round_mode"}},
      {"CastLike",
       {[](Use& use) { return cast(use.model, use.in(0), use.in(1).type); }, "saturate round_mode"}},

      {"Relu", {[](Use& use) { return activated(use, "relu", "max(a, 0)"); }}},
      {"Sigmoid", {[](Use& use) { return activated(use, "sigmoid", "sigmoid(a)"); }}},
      {"Tanh", {[](Use& use) { return activated(use, "tanh", "tanh(a)"); }}},
      {"HardSwish", ordinary("hard_swish")},
      {"Mish", ordinary("mish")},
      {"LeakyRelu",
       {[](Use& use) {
          return use.model.add("leaky_relu", {use.in(0)}, {{"slope", use.node.real("alpha", 0.01F)}});
        },
        "alpha"}},
      {"Gelu",
       {[](Use& use) {
          return use.model.add("gelu", {use.in(0)}, {{"approximate", use.node.word("approximate", "none")}});
        },
        "approximate=none|tanh"}},
      {"Clip", {clip, "min max"}},
      {"HardSigmoid", {hard_sigmoid, "alpha beta"}},
      {"PRelu", {prelu}},
      {"Elu", formula("where(less(a, 0), b * (exp(min(a, 0)) - 1), a)", 1, {{"alpha", 1}})},
      {"Selu", formula("c * where(less(a, 0), b * (exp(min(a, 0)) - 1), a)", 1,
                       {{"alpha", 1.6732632F}, {"gamma", 1.050701F}})},
      {"Celu", formula("where(less(a, 0), b * (exp(min(a, 0) / b) - 1), a)", 1, {{"alpha", 1}})},
      {"Swish", formula("a * sigmoid(a * b)", 1, {{"alpha", 1}})},
      {"ThresholdedRelu", formula("where(less(b, a), a, 0)", 1, {{"alpha", 1}})},
      {"Shrink",
       formula("where(less(a, -c), a + b, where(less(c, a), a - b, 0))", 1, {{"bias", 0}, {"lambd", 0.5}})},
      {"Softplus", formula("max(a, 0) + log(1 + exp(-abs(a)))", 1)},
      {"Softsign", formula("a / (1 + abs(a))", 1)},
      {"Softmax", softmax("softmax")},
      {"LogSoftmax", softmax("log_softmax")},

      {"ReduceSum", reduction("sum")},
      {"ReduceMean", reduction("mean")},
      {"ReduceMax", reduction("max")},
      {"ReduceMin", reduction("min")},
      {"ReduceProd", reduction("product")},
      {"ReduceL1", reduction("sum", "abs(a)")},
      {"ReduceL2", reduction("sum", "a * a", "sqrt(a)")},
      {"ReduceSumSquare", reduction("sum", "a * a")},
      {"ReduceLogSum", reduction("sum", "a", "log(a)")},
      {"ReduceLogSumExp", {log_sum_exp, reduction_attributes}},
      {"ArgMax", arg_reduction("argmax")},
      {"ArgMin", arg_reduction("argmin")},
  });
}

}  // namespace lamina::onnx
