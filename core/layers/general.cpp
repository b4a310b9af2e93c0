#include <algorithm>
#include <cmath>

#include "graph/geometry.hpp"
#include "graph/require.hpp"
#include "layers/arity.hpp"
#include "layers/families.hpp"
#include "layers/formula.hpp"
#include "layers/shapes.hpp"

// Layers on tensors of any form, which know nothing of batches and channels. Imported models need them for
// what lies between their ordinary layers.

namespace lamina {
namespace {

constexpr Range tensor_extent_range{.low = 1, .high = 1 << 30};

class Identity final : public Layer {
 public:
  Value emit(LayerContext& /*context*/, std::span<const Value> inputs) const override { return inputs[0]; }
};

class StoredTensor final : public CountedLayer {
 public:
  explicit StoredTensor(Options& options)
      : CountedLayer(no_input),
        shape_(options.get<Shape>("shape", tensor_extent_range)),
        trainable_(options.get_or("trainable", true)),
        start_(Initializer::constant(static_cast<float>(options.get_or("value", 0.0)))) {}

  Value emit(LayerContext& context, std::span<const Value> /*inputs*/) const override {
    return trainable_ ? context.parameter("weight", shape_, start_)
                      : context.statistic("value", shape_, start_);
  }

 private:
  Shape shape_;
  bool trainable_;
  Initializer start_;
};

class Literal final : public CountedLayer {
 public:
  explicit Literal(Options& options) : CountedLayer(no_input) {
    for (const double value : options.get<std::vector<double>>("value"))
      values_.push_back(static_cast<float>(value));
    shape_ = options.get_or("shape", Shape{std::ssize(values_)}, tensor_extent_range);
  }

  Value emit(LayerContext& context, std::span<const Value> /*inputs*/) const override {
    return context.graph().constant(HostTensor::from(shape_, values_));
  }

 private:
  std::vector<float> values_;
  Shape shape_;
};

class Sequence final : public CountedLayer {
 public:
  explicit Sequence(Options& options)
      : CountedLayer(no_input),
        start_(options.get_or("start", 0.0)),
        step_(options.get_or("step", 1.0)),
        count_(std::ceil((options.get<double>("stop") - start_) / step_)) {
    const bool fits = count_ >= extent_range.low && count_ <= extent_range.high;
    if (!fits) options.fail("stop", fmt::format("a range must have 1 to {} numbers", extent_range.high));
  }

  Value emit(LayerContext& context, std::span<const Value> /*inputs*/) const override {
    return map(context.graph(), coordinate(0) * step_ + start_, {static_cast<Index>(count_)});
  }

 private:
  double start_;
  double step_;
  double count_;
};

class Elementwise final : public CountedLayer {
 public:
  explicit Elementwise(Options& options) : CountedLayer({1, 26, "1 to 26 inputs"}) {
    const auto text = options.get<std::string>("value");
    try {
      formula_ = Formula::parse(text);
    } catch (const Error& error) {
      options.fail("value", error.what());
    }
  }

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Shape domain;
    for (const Value& input : inputs) domain = broadcast_shapes(domain, input.shape);
    return map(context.graph(), formula_.over(inputs), domain);
  }

 private:
  Formula formula_;
};

class Expand final : public Layer {
 public:
  explicit Expand(Options& options) : shape_(options.get<Shape>("shape", tensor_extent_range)) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    return broadcast_shapes(x.shape, shape_) == x.shape ? x : map(context.graph(), x, shape_);
  }

 private:
  Shape shape_;
};

/// Rounds to a short float. Like every layer, it gives f32.
class Rounding final : public Layer {
 public:
  explicit Rounding(Options& options)
      : dtype_(options.choice("to", {"f16", "bf16"}) == "f16" ? DType::f16 : DType::bf16) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    return cast(context.graph(), cast(context.graph(), inputs[0], dtype_), DType::f32);
  }

 private:
  DType dtype_;
};

class Picking final : public CountedLayer {
 public:
  explicit Picking(Options& options) : CountedLayer(two_inputs), axis_(options) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    const Value indices = cast(graph, map(graph, floor(inputs[1] + 0.5)), DType::i32);
    return gather(graph, inputs[0], indices, axis_.of(inputs[0]));
  }

 private:
  AxisOption axis_;
};

/// As NumPy's matmul.
class Product final : public CountedLayer {
 public:
  Product() : CountedLayer(two_inputs) {}

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    Graph& graph = context.graph();
    Shape left = inputs[0].shape;
    Shape right = inputs[1].shape;
    require(!left.empty() && !right.empty(), "a single number is no matrix");
    if (right.size() == 1) right.push_back(1);
    const std::size_t rank = std::max(left.size(), right.size());
    for (Shape* shape : {&left, &right}) shape->insert(shape->begin(), rank - shape->size(), 1);
    const Value y = matmul(graph, reshape(graph, inputs[0], left), reshape(graph, inputs[1], right));
    Shape shape = y.shape;
    if (inputs[0].rank() == 1) shape.erase(shape.end() - 2);
    if (inputs[1].rank() == 1) shape.pop_back();
    return reshape(graph, y, shape);
  }
};

/// No reducer multiplies, so the halves of the axis are multiplied until one position is left.
Value product_along(Graph& graph, Value x, int axis) {
  while (x.shape[axis] > 1) {
    const Shape none(x.shape.size());
    Shape after = none;
    after[axis] = x.shape[axis] % 2;
    if (after != none) x = pad(graph, x, none, after, 1);
    const Index half = x.shape[axis] / 2;
    const Value first = slice(graph, x, axis, 0, half);
    x = map(graph, first * slice(graph, x, axis, half, half));
  }
  return x;
}

class Reduction final : public Layer {
 public:
  explicit Reduction(Options& options)
      : op_(options.choice("op", {"sum", "mean", "max", "min", "product", "argmax", "argmin"})),
        axes_(options.get<Shape>("axes", axis_range)),
        keep_(options.get_or("keep", true)) {
    if (axes_.empty() || (op_.starts_with("arg") && axes_.size() > 1)) {
      options.fail("axes", "\"axes\" must list an axis, and only one for argmax and argmin");
    }
  }

  Value emit(LayerContext& context, std::span<const Value> inputs) const override {
    const Value& x = inputs[0];
    const std::vector<int> axes = axes_of(axes_, x);
    Value y = reduced(context.graph(), x, axes);
    if (keep_) return y;
    Shape shape;
    for (const int axis : axes_from(0, x)) {
      if (std::ranges::count(axes, axis) == 0) shape.push_back(x.shape[axis]);
    }
    return reshape(context.graph(), y, shape);
  }

 private:
  Value reduced(Graph& graph, Value x, const std::vector<int>& axes) const {
    if (op_ == "product") {
      for (const int axis : axes) x = product_along(graph, x, axis);
      return x;
    }
    if (op_ == "max") return reduce(graph, Reducer::max, x, axes);
    if (op_ == "min") return map(graph, -reduce(graph, Reducer::max, -x, axes));
    if (op_.starts_with("arg")) {
      return map(graph, reduce(graph, Reducer::argmax, op_ == "argmax" ? Expr(x) : -x, axes));
    }
    const Value sum = reduce(graph, Reducer::sum, x, axes);
    const Index count = x.size() / sum.size();
    return op_ == "sum" ? sum : map(graph, sum / static_cast<double>(count));
  }

  std::string op_;
  Shape axes_;
  bool keep_;
};

}  // namespace

void register_general_layers(Registry& registry) {
  registry.layers.add("identity", factory<Identity>());
  registry.layers.add("tensor", factory<StoredTensor>());
  registry.layers.add("constant", factory<Literal>());
  registry.layers.add("range", factory<Sequence>());
  registry.layers.add("formula", factory<Elementwise>());
  registry.layers.add("expand", factory<Expand>());
  registry.layers.add("cast", factory<Rounding>());
  registry.layers.add("gather", factory<Picking>());
  registry.layers.add("matmul", factory<Product>());
  registry.layers.add("reduce", factory<Reduction>());
}

}  // namespace lamina
