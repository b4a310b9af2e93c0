// Each op's gradient rule, and the reference kernels that it emits, against finite differences.

#include <numeric>

#include "support/support.hpp"
#include "verify/trial.hpp"

namespace lamina::test {
namespace {

using verify::Trial;

/// Central differences at this step lose about 3e-5 to rounding, and far less to curvature.
constexpr float step = 0x1p-9F;
constexpr double tolerance = 2e-4;

struct Differences : Trial {
  Differences() : Trial("gradients", 0) {}

  /// Compares the gradient of y, weighted at random, for each real input so far.
  void check_slopes(const Value& y) {
    const HostTensor weights = random(y.shape);
    Graph forward = graph;
    forward.output("y", y);
    const auto values = engine.compile(forward, {.optimize = false});
    const auto loss = [&] {
      values->run(feeds);
      const std::span<const float> elements = values->output("y").values();
      return std::transform_reduce(elements.begin(), elements.end(), weights.values().begin(), 0.0,
                                   std::plus(), [](double a, double b) { return a * b; });
    };

    for (const auto& [name, x] : graph.inputs) {
      if (x.dtype != DType::f32) continue;
      HostTensor measured = HostTensor::zeros(x.shape);
      Index offset = 0;
      for (float& element : feeds.at(name).values()) {
        const float middle = element;
        const double above = element = middle + step;
        const double loss_above = loss();
        const double below = element = middle - step;
        measured.set(offset++, (loss_above - loss()) / (above - below));
        element = middle;
      }

      Graph whole = graph;
      whole.output("slope", gradients(whole, sum_all(whole, y * whole.constant(weights)), {&x, 1}).front());
      const auto slopes = engine.compile(whole, {.optimize = false});
      slopes->run(feeds);
      BOOST_TEST_INFO("value " << y.id << ", " << name);
      BOOST_TEST(relative_error(slopes->output("slope"), measured) < tolerance);
    }
  }

  /// No two of its elements are near enough for a step to change their order.
  Value distinct(const Shape& shape) {
    HostTensor contents = HostTensor::zeros(shape);
    for (Index i = 0; i < contents.size(); ++i)
      contents.set(i, (static_cast<double>(i * 101 % 251) - 125.5) / 125);
    return input(contents);
  }

  Engine engine = engine_on("reference");
};

const Window uneven = {
    .kernel = {3, 2}, .stride = {2, 1}, .dilation = {1, 2}, .pad_before = {2, 0}, .pad_after = {1, 1}};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(finite_differences, Differences)

BOOST_AUTO_TEST_CASE(convolution) {
  check_slopes(conv(graph, input({2, 4, 5, 4}), input({6, 2, 3, 2}), {uneven, 2}));
}

BOOST_AUTO_TEST_CASE(convolution_in_three_axes) {
  check_slopes(conv(graph, input({1, 2, 3, 4, 3}), input({2, 2, 2, 2, 2}), {square_window(3, 2, 2, 1)}));
}

BOOST_AUTO_TEST_CASE(transposed_convolution) {
  check_slopes(conv_input_grad(graph, input({2, 6, 3, 3}), input({6, 2, 3, 2}), {uneven, 2}, {2, 4, 5, 4}));
}

BOOST_AUTO_TEST_CASE(matrix_products) {
  const Value a = input({2, 1, 3, 3});
  const Value b = input({1, 2, 3, 3});
  for (const Matmul op : {Matmul{false, false}, {false, true}, {true, false}, {true, true}}) {
    check_slopes(matmul(graph, a, b, op));
  }
}

BOOST_AUTO_TEST_CASE(pooling) {
  const Value x = distinct({2, 2, 6, 5});
  for (const PoolKind kind : {PoolKind::max, PoolKind::average}) {
    check_slopes(pool(graph, x, {kind, uneven}));
    check_slopes(
        pool(graph, x, {.kind = kind, .window = square_window(2, 3, 2, 1), .count_padding = false}, true));
    check_slopes(adaptive_pool(graph, x, kind, {4, 3}));
  }
}

BOOST_AUTO_TEST_CASE(resampling) {
  const Value x = input({2, 2, 3, 5});
  for (const Interpolation kind : {Interpolation::floor, Interpolation::ceil, Interpolation::linear}) {
    check_slopes(resample(graph, x, {kind, {0.4, 1.7}, {-0.3, 0.35}}, {7, 3}));
  }
}

BOOST_AUTO_TEST_CASE(opcodes) {
  const Value a = distinct({3, 4});
  const Value b = input({4}, {1.25, 2});
  for (const Expr& formula :
       {-a, abs(a), sqrt(b), exp(a), log(b), tanh(a), sigmoid(a), erf(a), a + b, a - b, a * b, a / b,
        min(a * 3, b), max(a * 3, b), select(a < 0, a * a, b), floor(a) + a}) {
    check_slopes(map(graph, formula));
  }
}

BOOST_AUTO_TEST_CASE(reductions) {
  const Value x = distinct({2, 3, 4});
  check_slopes(reduce(graph, Reducer::max, x * 2, {0, 2}));
  const std::vector<Value> results = evaluate(graph, {{x * input({3, 1}), Reducer::sum}, {x * x}}, {1});
  check_slopes(map(graph, results[0] * results[1]));
}

BOOST_AUTO_TEST_CASE(copies) {
  const Value x = input({2, 4, 3, 2});
  for (const Value& y :
       {transpose(graph, x, {2, 0, 3, 1}), slice(graph, x, 1, 3, 2, -2), reshape(graph, x, {6, 8}),
        concat(graph, {x, map(graph, x * x), x}, 2), pad(graph, x, {0, 1, 0, 2}, {1, 0, 2, 0}, 3),
        pixel_shuffle(graph, x, 2), channel_shuffle(graph, x, 2)}) {
    check_slopes(y);
  }
}

BOOST_AUTO_TEST_CASE(gathering) {
  check_slopes(gather(graph, input({2, 4, 3}), input({3, 3}, {-6, 6}, DType::i32), 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
