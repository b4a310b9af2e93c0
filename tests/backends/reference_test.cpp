// Every other backend is judged by the reference, so its own values here are worked out on paper.

#include <cmath>
#include <limits>
#include <numbers>

#include <lamina/builder.hpp>

#include "graph/regions.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

using Floats = std::vector<float>;

constexpr float nan = std::numeric_limits<float>::quiet_NaN();

struct OnReference {
  Value given(const Shape& shape, const Floats& elements, DType dtype = DType::f32) {
    const std::string name = std::to_string(feeds.size());
    feeds[name] = HostTensor::from(shape, elements);
    return cast(graph, graph.input(name, shape), dtype);
  }

  HostTensor compute(const Value& value) {
    Graph whole = graph;
    whole.output("result", value);
    const auto plan = engine.compile(whole, {.optimize = false, .guard = true});
    plan->run(feeds);
    return plan->output("result");
  }

  void expect(const Value& value, const Floats& elements) {
    BOOST_TEST_REQUIRE(value.size() == std::ssize(elements));
    const HostTensor actual = compute(value);
    for (Index i = 0; i < actual.size(); ++i) {
      BOOST_TEST_INFO("element " << i << " of value " << value.id << " is " << actual.at(i));
      BOOST_TEST((std::isnan(elements[i])
                      ? std::isnan(actual.at(i))
                      : std::abs(actual.at(i) - elements[i]) <= 2e-7 * std::abs(elements[i])));
    }
  }

  Value last_winners() { return graph.nodes.back().outputs.at(1); }

  Engine engine = engine_on("reference");
  Graph graph;
  Feeds feeds;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reference_values, OnReference)

BOOST_AUTO_TEST_CASE(convolution_does_not_flip_its_kernel) {
  const Value x = given({1, 1, 3, 3}, {1, 2, 3, 4, 5, 6, 7, 8, 9});
  expect(conv(graph, x, given({1, 1, 2, 2}, {1000, 100, 10, 1}), {square_window(2, 2)}),
         {1245, 2356, 4578, 5689});
}

BOOST_AUTO_TEST_CASE(convolution_with_stride_dilation_and_uneven_padding) {
  // The three outputs read inputs (-1, 1), (1, 3) and (3, 5).
  const Conv op{{.kernel = {2}, .stride = {2}, .dilation = {2}, .pad_before = {1}, .pad_after = {2}}};
  const Value x = given({1, 1, 4}, {1, 2, 3, 4});
  const Value w = given({1, 1, 2}, {10, 1});
  const Value dy = given({1, 1, 3}, {5, 6, 7});
  expect(conv(graph, x, w, op), {2, 24, 40});
  expect(conv_input_grad(graph, dy, w, op, x.shape), {0, 65, 0, 76});
  expect(conv_weight_grad(graph, x, dy, op), {6 * 2 + 7 * 4, 5 * 2 + 6 * 4});
}

BOOST_AUTO_TEST_CASE(a_group_reads_only_its_own_channels) {
  const Value x = given({2, 4, 1}, {1, 2, 3, 4, 5, 6, 7, 8});
  const Value w = given({4, 2, 1}, {10, 1, 1, 10, 100, 1, 1, 100});
  expect(conv(graph, x, w, {square_window(1, 1), 2}), {12, 21, 304, 403, 56, 65, 708, 807});
}

BOOST_AUTO_TEST_CASE(three_spatial_axes_keep_their_order) {
  Window window = square_window(3, 1);
  window.kernel = {2, 1, 2};
  const Value x = given({1, 1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  expect(conv(graph, x, given({1, 1, 2, 1, 2}, {1000, 100, 10, 1}), {window}), {1256, 3478});
}

BOOST_AUTO_TEST_CASE(sums_have_double_precision) {
  const Value x = given({1, 3, 1}, {1e8, 1, -1e8});
  const Value ones = given({1, 3, 1}, {1, 1, 1});
  expect(conv(graph, x, ones, {square_window(1, 1)}), {1});
  expect(matmul(graph, x, ones, {.transpose_a = true}), {1});
  expect(sum_all(graph, x), {1});
}

BOOST_AUTO_TEST_CASE(matmul_transposes_and_broadcasts) {
  const Value a = given({2, 2}, {1, 2, 3, 4});
  const Value b = given({2, 2}, {10, 100, 1, 0});
  expect(matmul(graph, a, b), {12, 100, 34, 300});
  expect(matmul(graph, a, b, {true, false}), {13, 100, 24, 200});
  expect(matmul(graph, a, b, {false, true}), {210, 1, 430, 3});
  expect(matmul(graph, reshape(graph, a, {2, 1, 2}), given({1, 2, 1}, {10, 1})), {12, 34});
}

BOOST_AUTO_TEST_CASE(max_pooling_takes_the_first_tie_and_any_nan) {
  const Value x = given({1, 1, 2, 6}, {-3, -1, 5, 9, 1, 2, -1, -2, nan, 9, 4, 3});
  const Value y = pool(graph, x, {PoolKind::max, square_window(2, 2, 2)});
  expect(last_winners(), {1, 8, 10});
  expect(y, {-1, nan, 4});
}

BOOST_AUTO_TEST_CASE(max_pooling_ignores_padding) {
  expect(pool(graph, given({1, 1, 2}, {-2, -3}), {PoolKind::max, square_window(1, 2, 1, 1)}), {-2, -2, -3});
}

BOOST_AUTO_TEST_CASE(an_average_never_counts_taps_past_the_padding) {
  // The windows start at -1, 1 and 3, and the padded input ends after 4.
  const Value x = given({1, 1, 4}, {3, 6, 12, 24});
  Pool op{PoolKind::average, square_window(1, 3, 2, 1)};
  expect(pool(graph, x, op, true), {3, 14, 12});
  op.count_padding = false;
  expect(pool(graph, x, op, true), {4.5, 14, 24});
}

BOOST_AUTO_TEST_CASE(adaptive_windows_overlap) {
  const Value x = given({1, 1, 5}, {1, 3, 8, 4, 2});
  expect(adaptive_pool(graph, x, PoolKind::average, {3}), {2, 5, 3});
  expect(adaptive_pool(graph, x, PoolKind::max, {3}), {3, 8, 4});
}

BOOST_AUTO_TEST_CASE(resampling_clamps_to_the_axis) {
  const Value x = given({1, 1, 2}, {4, 8});
  expect(resample(graph, x, {Interpolation::linear, {0.5}, {-0.25}}, {4}), {4, 5, 7, 8});
  expect(resample(graph, x, {Interpolation::floor, {0.5}, {-0.25}}, {4}), {4, 4, 4, 8});
  expect(resample(graph, x, {Interpolation::ceil, {0.5}, {-0.25}}, {4}), {4, 8, 8, 8});
  const Value square = given({1, 1, 2, 2}, {0, 8, 80, 88});
  expect(resample(graph, square, {Interpolation::linear, {1, 1}, {0.25, 0.5}}, {1, 1}), {24});
}

BOOST_AUTO_TEST_CASE(each_real_opcode) {
  const Value x = given({3}, {-1.5, 0, 4});
  const Value y = given({3}, {2, 0, 1});
  const std::vector<std::pair<Expr, Floats>> formulas = {
      {-x, {1.5, 0, -4}},
      {abs(x), {1.5, 0, 4}},
      {floor(x), {-2, 0, 4}},
      {sqrt(x), {nan, 0, 2}},
      {exp(y), {7.3890561F, 1, std::numbers::e_v<float>}},
      {log(y + 1), {1.0986123F, 0, std::numbers::ln2_v<float>}},
      {tanh(y), {0.96402758F, 0, 0.76159416F}},
      {sigmoid(y), {0.88079708F, 0.5, 0.73105858F}},
      {erf(y), {0.99532227F, 0, 0.84270079F}},
      {x - y, {-3.5, 0, 3}},
      {x * y, {-3, 0, 4}},
      {x / y, {-0.75, nan, 4}},
      {min(x / y, 1), {-0.75, nan, 1}},
      {max(x / y, 1), {1, nan, 4}},
      {max(1, x / y), {1, 1, 4}},
      {x < y, {1, 0, 0}},
      {x <= y, {1, 1, 0}},
      {equal(x, y), {0, 1, 0}},
      {select(x, y, 7), {2, 7, 1}},
  };
  for (const auto& [formula, elements] : formulas) expect(map(graph, formula), elements);
}

BOOST_AUTO_TEST_CASE(operands_broadcast_from_the_last_axis) {
  const Value column = given({2, 1}, {100, 200});
  expect(map(graph, column + given({3}, {10, 20, 30}) + coordinate(1)), {110, 121, 132, 210, 221, 232});
}

BOOST_AUTO_TEST_CASE(words_wrap_and_hash) {
  const Value key = graph.constant(HostTensor::filled({}, 0xfffffffe, DType::u32));
  const Expr bits = hash(element_index(), key);
  const std::vector<Value> results = evaluate(graph,
                                              {{add_words(element_index(), key), Reducer::none, DType::u32},
                                               {bits, Reducer::none, DType::u32},
                                               {uniform(key)}},
                                              {}, {2, 2});
  BOOST_TEST(compute(results[0]).at(3) == 1);
  BOOST_TEST(compute(results[1]).at(3) == hash_words(3, 0xfffffffe));
  BOOST_TEST(compute(results[2]).at(0) == 1 - 0x1p-24);
}

BOOST_AUTO_TEST_CASE(reducers_over_axes_that_are_apart) {
  const Value x = given({2, 3, 2}, {-4, -2, 1, 7, 1, nan, -2, -3, 3, 9, nan, 5});
  const std::vector<Value> results =
      evaluate(graph, {{x, Reducer::sum}, {x, Reducer::max}, {x, Reducer::argmax}}, {0, 2});
  expect(results[0], {-11, 20, nan});
  expect(results[1], {-2, 9, nan});
  expect(results[2], {1, 3, 1});
}

BOOST_AUTO_TEST_CASE(copies_rearrange_fill_and_convert) {
  const Value x = given({2, 3}, {1, 2, 3, 4, 5, 6});
  expect(transpose(graph, x, {1, 0}), {1, 4, 2, 5, 3, 6});
  expect(slice(graph, x, 1, 2, 2, -2), {3, 1, 6, 4});
  expect(concat(graph, {given({2, 1}, {8, 9}), x}, 1), {8, 1, 2, 3, 9, 4, 5, 6});
  expect(pad(graph, x, {0, 1}, {0, 0}, -1), {-1, 1, 2, 3, -1, 4, 5, 6});
  expect(channel_shuffle(graph, reshape(graph, x, {1, 6}), 2), {1, 4, 2, 5, 3, 6});
  expect(pixel_shuffle(graph, given({1, 4, 1, 2}, {1, 2, 3, 4, 5, 6, 7, 8}), 2), {1, 3, 2, 4, 5, 7, 6, 8});
  expect(given({4}, {-3, 2.9F, 300, nan}, DType::u8), {0, 2, 255, 0});
}

BOOST_AUTO_TEST_CASE(a_copy_honours_its_operands_layouts) {
  Device& device = *engine.targets().front().device;
  const auto copy = std::ranges::find(engine.targets().front().factories, "copy", &KernelFactory::op);
  const Node node = copy_node({0, DType::f32, {1, 3, 2}, Layout::channels_last()},
                              {1, DType::f32, {1, 3, 2}, Layout::blocked(2)}, "conversion");
  const auto buffer = device.allocate(64);
  const Arguments arguments{.inputs = {{buffer.get(), 0, 24}}, .outputs = {{buffer.get(), 32, 32}}};
  std::ranges::copy(Floats{1, 2, 3, 4, 5, 6, 9, 9, 9, 9, 9, 9, 9, 9, 9, 9},
                    arguments.inputs[0].data<float>());

  const auto kernel = copy->make(node, device).kernel;
  kernel->prepare(node);
  kernel->run(arguments);
  const float* stored = arguments.outputs[0].data<float>();
  BOOST_TEST(Floats(stored, stored + 8) == (Floats{1, 2, 4, 5, 3, 0, 6, 0}),
             boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(gather_counts_from_the_end_and_clamps) {
  const Value indices = given({4}, {1, -1, 7, -7}, DType::i32);
  expect(gather(graph, given({2, 3}, {1, 2, 3, 4, 5, 6}), indices, 1), {2, 3, 3, 1, 5, 6, 6, 4});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
