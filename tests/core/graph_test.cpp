#include <cmath>
#include <limits>

#include <lamina/bf16.hpp>

#include "plans.hpp"

namespace lamina::test {
namespace {

std::uint16_t bits_of(double value, DType dtype) {
  return HostTensor::filled({1}, value, dtype).values<std::uint16_t>()[0];
}

}  // namespace

BOOST_AUTO_TEST_SUITE(graph)

BOOST_AUTO_TEST_CASE(short_floats_round_to_nearest_even) {
  BOOST_TEST(bits_of(1, DType::f16) == 0x3c00);
  BOOST_TEST(bits_of(-2, DType::f16) == 0xc000);
  BOOST_TEST(bits_of(1 + 0x1p-11, DType::f16) == 0x3c00);
  BOOST_TEST(bits_of(1 + 0x3p-11, DType::f16) == 0x3c02);
  BOOST_TEST(bits_of(65519, DType::f16) == 0x7bff);
  BOOST_TEST(bits_of(65520, DType::f16) == 0x7c00);
  BOOST_TEST(bits_of(0x1p-24, DType::f16) == 1);
  BOOST_TEST(bits_of(0x1p-25, DType::f16) == 0);
  BOOST_TEST(bits_of(3.14159, DType::bf16) == 0x4049);
  BOOST_TEST(bits_of(-std::numeric_limits<double>::infinity(), DType::bf16) == 0xff80);
}

BOOST_AUTO_TEST_CASE(the_quick_way_to_bf16_rounds_the_same) {
  Index wrong = 0;
  for (std::uint32_t high = 0; high <= 0xffff; ++high) {
    for (const std::uint32_t low : {0U, 1U, 0x7fffU, 0x8000U, 0x8001U, 0xffffU}) {
      const auto value = std::bit_cast<float>(high << 16U | low);
      const bool right = std::isnan(value) ? std::isnan(from_bf16(to_bf16(value)))
                                           : to_bf16(value) == bits_of(value, DType::bf16);
      wrong += right ? 0 : 1;
    }
  }
  BOOST_TEST(wrong == 0);
}

BOOST_AUTO_TEST_CASE(every_short_float_survives_a_round_trip) {
  for (const DType dtype : {DType::f16, DType::bf16}) {
    HostTensor tensor = HostTensor::zeros({1}, dtype);
    int changed = 0;
    for (int bits = 0; bits <= 0xffff; ++bits) {
      tensor.values<std::uint16_t>()[0] = static_cast<std::uint16_t>(bits);
      if (!std::isnan(tensor.at(0)) && bits_of(tensor.at(0), dtype) != bits) ++changed;
    }
    BOOST_TEST(changed == 0);
  }
}

BOOST_AUTO_TEST_CASE(layouts_place_elements) {
  Value value{.shape = {2, 6, 3, 5}};
  const Shape position = {1, 5, 2, 3};
  BOOST_TEST(element_offset(value, position) == 90 + 75 + 10 + 3);
  value.layout = Layout::channels_last();
  BOOST_TEST(element_offset(value, position) == 90 + 60 + 18 + 5);
  value.layout = Layout::blocked(4);
  BOOST_TEST(element_offset(value, position) == 120 + 60 + 13 * 4 + 1);
  BOOST_TEST(storage_bytes(value) == 2 * 8 * 15 * 4);
  BOOST_TEST(same_order({4, 1, 3, 3}, Layout::plain(), Layout::channels_last()));
  BOOST_TEST(same_order({4, 7, 1, 1}, Layout::plain(), Layout::channels_last()));
  BOOST_TEST(!same_order({4, 7, 1, 1}, Layout::plain(), Layout::blocked(4)));
}

BOOST_AUTO_TEST_CASE(operands_that_do_not_fit_are_explained) {
  Graph g;
  const Value x = g.input("x", {1, 4, 2, 2});
  const auto refused = [](std::string_view words, auto build) {
    return fails_with(Fault::usage, words, build);
  };
  BOOST_TEST(refused("do not broadcast", [&] { map(g, x + g.input("b", {3})); }));
  BOOST_TEST(refused("do not fit", [&] { conv(g, x, g.input("w", {8, 3, 3, 3}), conv3x3); }));
  BOOST_TEST(refused("window spans 3", [&] { pool(g, x, {.window = square_window(2, 3)}); }));
  BOOST_TEST(refused("nothing else", [&] { pool(g, x, {.window = square_window(2, 1, 1, 1)}); }));
  BOOST_TEST(refused("mixes real", [&] { map(g, x + element_index()); }));
  BOOST_TEST(refused("too large", [&] { g.input("huge", {Index{1} << 40, Index{1} << 40}); }));
}

BOOST_AUTO_TEST_CASE(relu_has_no_slope_at_zero_and_unused_values_have_no_gradient) {
  Graph g;
  const std::vector wanted = {g.input("x", {3}), g.input("unused", {2})};
  const std::vector<Value> slopes = gradients(g, sum_all(g, max(wanted[0], 0)), wanted);
  g.output("dx", slopes[0]);
  g.output("unused", slopes[1]);
  Engine engine = engine_on("reference");
  const auto plan = engine.compile(g);
  plan->run({{"x", vector_of({-1, 0, 2})}});
  BOOST_TEST(floats(plan->output("dx")) == std::vector<float>({0, 0, 1}));
  BOOST_TEST(floats(plan->output("unused")) == std::vector<float>({0, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
