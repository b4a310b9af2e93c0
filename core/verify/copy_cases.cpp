#include <limits>

#include <fmt/format.h>

#include "verify/cases.hpp"

namespace lamina::verify {
namespace {

using Rearrangement = std::function<Value(Graph&, const Value&)>;

void add_copy(CaseTable& table, const std::string& what, const Shape& shape, const Rearrangement& apply) {
  table.add_in_both_layouts(fmt::format("copy/{} of {}", what, compact_text(shape)), [=](Trial& t) {
    const Value x = t.activation(shape);
    t.check_with_gradients(apply(t.graph, x), {x});
  });
}

void add_transposes(CaseTable& table) {
  const auto add = [&](const Shape& shape, const std::vector<int>& order) {
    add_copy(table, "transpose " + compact_text(Shape(order.begin(), order.end())), shape,
             [=](Graph& graph, const Value& x) { return transpose(graph, x, order); });
  };
  add({67, 130}, {1, 0});
  add({2, 17, 9}, {2, 0, 1});
  add({2, 100, 5, 7}, {0, 2, 3, 1});
  add({2, 5, 7, 32}, {0, 3, 1, 2});
  add({3, 8, 4, 5}, {3, 2, 1, 0});
  add({2, 3, 1, 4, 5}, {1, 0, 4, 2, 3});
}

void add_slices_and_joins(CaseTable& table, int axis) {
  const Shape shape = {5, 17, 6, 9};
  for (const Index step : {1, 2, -1}) {
    add_copy(table, fmt::format("slice axis {} step {}", axis, step), shape,
             [=](Graph& graph, const Value& x) { return slice(graph, x, axis, step < 0 ? 3 : 1, 2, step); });
  }
  table.add_in_both_layouts(fmt::format("copy/concat axis {}", axis), [=](Trial& t) {
    Shape thin = shape;
    thin[axis] = 1;
    const Value a = t.activation(shape);
    const Value b = t.input(thin);
    t.check_with_gradients(concat(t.graph, {a, b, a}, axis), {a, b});
  });
}

void add_pads_and_shuffles(CaseTable& table) {
  add_copy(table, "pad", {2, 17, 5, 7},
           [](Graph& graph, const Value& x) { return pad(graph, x, {0, 0, 1, 2}, {0, 0, 3, 0}); });
  add_copy(table, "pad every axis", {2, 3, 4},
           [](Graph& graph, const Value& x) { return pad(graph, x, {1, 2, 0}, {1, 14, 5}, -1.5F); });
  for (const auto& shuffle : std::vector<std::pair<Shape, Index>>{{{2, 64, 5, 7}, 2},
                                                                  {{1, 27, 4, 3}, 3},
                                                                  {{2, 4, 3, 3}, 2},
                                                                  {{2, 6, 11}, 3},
                                                                  {{1, 24, 2, 3, 4}, 2}}) {
    add_copy(table, fmt::format("pixel shuffle by {}", shuffle.second), shuffle.first,
             [=](Graph& graph, const Value& x) { return pixel_shuffle(graph, x, shuffle.second); });
  }
  for (const Index groups : {2, 25}) {
    add_copy(table, fmt::format("channel shuffle by {}", groups), {2, 100, 3, 5},
             [=](Graph& graph, const Value& x) { return channel_shuffle(graph, x, groups); });
  }
  // Each of these sizes is an edge for a transposition between layouts.
  for (const Shape& shape :
       std::vector<Shape>{{1, 1, 1, 1}, {3, 3, 33, 31}, {2, 16, 4, 4}, {9, 64, 17, 19}}) {
    add_copy(table, "flatten", shape, [](Graph& graph, const Value& x) {
      return map(graph, -reshape(graph, x, {x.shape[0], x.size() / x.shape[0]}));
    });
  }
}

void add_type(CaseTable& table, DType dtype, Interval range) {
  const Shape shape = {3, 7, 11};
  table.add(fmt::format("copy/cast {} to each type", dtype_name(dtype)), [=](Trial& t) {
    const Value x = t.input(shape, range, dtype);
    for (const auto& other : element_types) {
      if (other.first != dtype) t.check(cast(t.graph, x, other.first));
    }
  });
  table.add(fmt::format("copy/rearrange {}", dtype_name(dtype)), [=](Trial& t) {
    const Value x = t.input(shape, range, dtype);
    t.check({transpose(t.graph, x, {2, 0, 1}), pad(t.graph, x, {0, 1, 2}, {1, 0, 1}, 1)});
  });
  table.add(fmt::format("gather/{}", dtype_name(dtype)), [=](Trial& t) {
    const Value x = t.input(shape, range, dtype);
    t.check(gather(t.graph, x, t.input({5}, {0, 7}, DType::i32), 1));
  });
}

void add_gather(CaseTable& table, const Shape& shape, int axis, const Shape& index_shape) {
  const std::string name =
      fmt::format("gather/{} along axis {} of {}", compact_text(index_shape), axis, compact_text(shape));
  table.add_in_both_layouts(name, [=](Trial& t) {
    const Value x = t.activation(shape);
    // They repeat, count from the end, and lie outside on both sides.
    const double reach = 1.5 * static_cast<double>(shape[axis]);
    const Value indices = t.input(index_shape, {-reach, reach}, DType::i32);
    t.check_with_gradients(gather(t.graph, x, indices, axis), {x}, positive);
  });
}

}  // namespace

void add_copy_cases(CaseTable& table) {
  add_transposes(table);
  for (int axis = 0; axis < 4; ++axis) add_slices_and_joins(table, axis);
  add_pads_and_shuffles(table);
  for (const auto& [dtype, range] : element_types) add_type(table, dtype, range);

  table.add("copy/cast of extremes", [](Trial& t) {
    constexpr float infinity = std::numeric_limits<float>::infinity();
    const std::array values = {-infinity,
                               -3e9F,
                               -0.9F,
                               0.0F,
                               0.9F,
                               255.9F,
                               256.0F,
                               2049.0F,
                               65520.0F,
                               3e9F,
                               5e9F,
                               infinity,
                               std::numeric_limits<float>::quiet_NaN()};
    const Value x = t.input(HostTensor::from({std::ssize(values)}, values));
    for (const DType dtype : {DType::f16, DType::bf16, DType::i32, DType::u32, DType::u8, DType::bit}) {
      t.check(cast(t.graph, x, dtype));
    }
  });
  table.add("copy/words that no float holds", [](Trial& t) {
    t.check(transpose(t.graph, t.input({17, 9}, {0, 0x1p32}, DType::u32), {1, 0}));
    t.check(cast(t.graph, t.input({17}, {0, 0x1p31}, DType::u32), DType::i32));
  });
  table.add("copy/cast of a scalar", [](Trial& t) { t.check(cast(t.graph, t.input(Shape{}), DType::f16)); });
}

void add_gather_cases(CaseTable& table) {
  for (int axis = 0; axis < 4; ++axis) add_gather(table, {3, 17, 5, 6}, axis, {23});
  add_gather(table, {2, 8, 9}, 1, {});
  add_gather(table, {2, 8, 9}, 2, {3, 4});
  add_gather(table, {2, 3, 1}, 2, {300});
}

}  // namespace lamina::verify
