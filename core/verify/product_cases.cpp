#include <algorithm>

#include <fmt/format.h>

#include "graph/geometry.hpp"
#include "verify/cases.hpp"

namespace lamina::verify {
namespace {

/// Below this many elements in a result, one unlucky cancellation could dominate its error.
constexpr Index few_elements = 16;

Interval operands_for(Index result_elements) {
  return result_elements < few_elements ? positive : Interval{};
}

/// Adds a convolution in each direction, and its two gradients together.
void add_conv(CaseTable& table, const Shape& x_shape, Index filters, const Window& window, Index groups = 1,
              const std::string& label = {}) {
  const Conv op{window, groups};
  Shape y_shape = windowed_shape(x_shape, window);
  y_shape[1] = filters;
  Shape w_shape = window.kernel;
  w_shape.insert(w_shape.begin(), {filters, x_shape[1] / groups});
  const Interval range =
      operands_for(std::min({element_count(x_shape), element_count(y_shape), element_count(w_shape)}));
  const std::string name = fmt::format("{}{} to {} {}{}", label, compact_text(x_shape), filters,
                                       compact_text(window), groups == 1 ? "" : fmt::format(" g{}", groups));

  table.add("conv/" + name, [=](Trial& t) {
    const Value x = t.input(x_shape, range);
    t.check(conv(t.graph, x, t.state(w_shape, range), op));
  });
  table.add("conv_input_grad/" + name, [=](Trial& t) {
    const Value dy = t.input(y_shape, range);
    t.check(conv_input_grad(t.graph, dy, t.state(w_shape, range), op, x_shape));
  });
  table.add("conv_weight_grad/" + name, [=](Trial& t) {
    const Value x = t.input(x_shape, range);
    t.check(conv_weight_grad(t.graph, x, t.input(y_shape, range), op));
  });
  table.add("conv_gradients/" + name, [=](Trial& t) {
    const Value dy = t.input(y_shape, range);
    t.check(conv_input_grad(t.graph, dy, t.input(w_shape, range), op, x_shape));
    t.check(conv_weight_grad(t.graph, t.input(x_shape, range), dy, op));
  });
}

Window padded(Window window, Shape before, Shape after) {
  window.pad_before = std::move(before);
  window.pad_after = std::move(after);
  return window;
}

Window dilated(Window window, Shape dilation) {
  window.dilation = std::move(dilation);
  return window;
}

/// 3x3 at stride 1, which backends run in tiles: every way that a map can end inside one.
void add_three_by_three(CaseTable& table) {
  const Window same = square_window(2, 3, 1, 1);
  for (Index size = 1; size <= 7; ++size) {
    add_conv(table, {3, 16, size, size}, 32, same);
    add_conv(table, {2, 17, size, 8 - size}, 8, square_window(2, 3, 1, 2));
  }
  for (const Index size : {3, 6, 13}) add_conv(table, {2, 32, size, size + 1}, 16, square_window(2, 3));
  for (const Index channels : {1, 3, 8, 17, 64, 100}) {
    add_conv(table, {1, channels, 9, 11}, 17, same);
    add_conv(table, {2, 16, 12, 7}, channels, same);
  }
  add_conv(table, {2, 16, 11, 13}, 16, padded(same, {0, 2}, {1, 0}));
  add_conv(table, {2, 32, 10, 9}, 24, padded(same, {2, 0}, {0, 1}));
  add_conv(table, {1, 16, 6, 5}, 16, padded(same, {4, 3}, {3, 5}));
  add_conv(table, {1, 16, 3, 300}, 16, same);
  add_conv(table, {1, 16, 300, 3}, 16, same);
  add_conv(table, {130, 8, 5, 5}, 16, same);
  add_conv(table, {37, 16, 8, 8}, 16, same);
  add_conv(table, {3, 16, 32, 32}, 16, same);
  add_conv(table, {2, 32, 14, 14}, 64, same);
  add_conv(table, {1, 100, 8, 8}, 100, same);
  add_conv(table, {1, 256, 7, 7}, 256, same);
  // Their transformed weights outgrow a core's cache, at either tile size.
  add_conv(table, {2, 512, 2, 2}, 528, same);
  add_conv(table, {2, 512, 8, 8}, 256, same);
  // The same, with more tiles than one pass over those weights serves.
  add_conv(table, {3, 256, 21, 29}, 232, same);
}

void add_common_layers(CaseTable& table) {
  for (const Index channels : {1, 3, 17, 64, 100}) {
    add_conv(table, {2, channels, 5, 7}, 32, square_window(2, 1));
    add_conv(table, {1, 16, 7, 6}, channels, square_window(2, 1, 2));
    add_conv(table, {2, channels, 9, 8}, 17, square_window(2, 3, 2, 1));
  }
  for (const Index channels : {3, 17, 32}) {
    for (const Index stride : {1, 2}) {
      add_conv(table, {2, channels, 9, 10}, channels, square_window(2, 3, stride, 1), channels);
    }
  }
  add_conv(table, {2, 8, 7, 7}, 24, square_window(2, 5, 1, 2), 8);
  add_conv(table, {2, 32, 8, 9}, 64, square_window(2, 3, 1, 1), 2);
  add_conv(table, {1, 100, 5, 5}, 20, square_window(2, 1), 4);
  add_conv(table, {4, 1, 28, 28}, 32, square_window(2, 3, 1, 1));
  add_conv(table, {2, 3, 23, 21}, 64, square_window(2, 7, 2, 3));
  add_conv(table, {1, 3, 35, 35}, 16, square_window(2, 11, 4, 2));
  add_conv(table, {2, 8, 9, 9}, 16, square_window(2, 5, 1, 2));
  add_conv(table, {2, 16, 8, 8}, 8, square_window(2, 4, 2, 1));
  add_conv(table, {3, 8, 5, 5}, 17, square_window(2, 5));
  add_conv(table, {2, 8, 11, 10}, 8, square_window(2, 2, 3));
  add_conv(table, {2, 16, 11, 9}, 16, dilated(square_window(2, 3, 1, 2), {2, 2}));
  add_conv(table, {2, 8, 4, 5}, 8, square_window(2, 1, 1, 2));
  add_conv(table, {1, 17, 5, 4}, 8, padded(square_window(2, 2, 2), {5, 0}, {3, 4}));
  add_conv(table, {2, 16, 50}, 32, square_window(1, 3, 1, 1));
  add_conv(table, {1, 8, 5, 6, 7}, 16, square_window(3, 3, 1, 1));
  // Rows too long to take whole.
  add_conv(table, {1, 3, 100'003}, 8, square_window(1, 5, 1, 2));
  add_conv(table, {2, 8, 3, 1030}, 17, square_window(2, 3, 2, 1));
  // Windows and strides that dwarf the tensor.
  add_conv(table, {2, 8, 7, 8}, 8, dilated(square_window(2, 3, 1, 5), {5, 5}));
  add_conv(table, {1, 3, 4, 5, 6}, 8, dilated(square_window(3, 3, 1, 1'000'000), Shape(3, 1'000'000)));
  add_conv(table, {2, 8, 8, 9}, 8, square_window(2, 3, 4096, 1));
  // A weight gradient that sums 100,000 products.
  add_conv(table, {25, 4, 64, 64}, 4, square_window(2, 1));
}

/// Groups that are narrower than a vector, so that a backend may put several on one.
void add_narrow_groups(CaseTable& table) {
  const auto add_depthwise = [&](const Shape& x, const Window& window) {
    add_conv(table, x, x[1], window, x[1]);
  };
  add_depthwise({2, 8, 6, 23}, square_window(2, 3, 1, 1));
  add_depthwise({1, 27, 9, 17}, square_window(2, 5, 1, 2));
  add_depthwise({2, 24, 11, 16}, square_window(2, 5, 2, 2));
  add_depthwise({1, 16, 8, 15}, square_window(2, 7, 1, 3));
  add_depthwise({2, 18, 13, 14}, dilated(square_window(2, 3, 2, 2), {2, 3}));
  add_depthwise({2, 16, 8, 10}, padded(square_window(2, 2, 3), {4, 0}, {0, 3}));
  add_depthwise({2, 12, 5, 6, 7}, square_window(3, 3, 1, 1));
  add_depthwise({1, 16, 5, 4, 9}, square_window(3, 3, 2, 1));
  add_depthwise({2, 5, 1501}, square_window(1, 4, 1, 1));
  add_depthwise({1, 40, 4, 903}, square_window(2, 3, 2, 1));
  add_conv(table, {2, 24, 7, 12}, 24, square_window(2, 3, 1, 1), 6);
  add_conv(table, {2, 14, 9, 16}, 21, square_window(2, 3, 2, 1), 7);
  add_conv(table, {1, 4, 6, 19}, 2, square_window(2, 3, 1, 1), 2);
}

/// Sizes at which a product is cut up for caches and threads.
void add_large_products(CaseTable& table) {
  const Window pointwise = square_window(2, 1);
  // Few pixels and many filters, which the threads then divide, with sums too deep to take at once.
  add_conv(table, {1, 601, 5, 3}, 83, pointwise);
  add_conv(table, {1, 48, 5, 5}, 544, pointwise);
  add_conv(table, {3, 130, 7, 9}, 134, square_window(2, 1, 2));
  add_conv(table, {2, 66, 5, 5}, 70, dilated(square_window(2, 3, 2, 2), {1, 2}), 2);
  add_conv(table, {2, 272, 13, 11}, 64, pointwise);
  // Every way in which the filters, and the terms of a sum, can end inside a vector.
  for (const Index filters : {3, 7, 11, 16, 19, 23, 37, 52})
    add_conv(table, {1, 2 * filters + 101, 19, 11}, filters, pointwise);
  add_conv(table, {1, 21, 17, 19}, 18, dilated(square_window(2, 3, 1, 2), {2, 1}));
  // Several blocks for each thread.
  add_conv(table, {3, 33, 25, 23}, 50, pointwise);
  add_conv(table, {2, 32, 27, 29}, 48, pointwise);
}

void add_random_conv(CaseTable& table, Index axes) {
  const Index groups = table.pick_from({1, 1, 1, 2, 3});
  const Shape widths = axes < 3 && groups == 1 ? Shape{1, 3, 8, 17, 32, 100} : Shape{1, 3, 8, 17};
  Shape x = {table.pick(1, 3), groups * table.pick_from(widths)};
  Window window;
  for (Index axis = 0; axis < axes; ++axis) {
    const Index kernel = table.pick(1, 6 - axes);
    const Index dilation = table.pick_from({1, 1, 2, 3});
    window.kernel.push_back(kernel);
    window.dilation.push_back(dilation);
    window.stride.push_back(table.pick_from({1, 1, 2, 3}));
    window.pad_before.push_back(table.pick(0, kernel));
    window.pad_after.push_back(table.pick(0, kernel - 1));
    x.push_back((kernel - 1) * dilation + table.pick(3, 24 / (axes * axes) + 2));
  }
  add_conv(table, x, groups * table.pick_from({1, 3, 8, 17}), window, groups);
}

void add_matmul(CaseTable& table, const Shape& a_shape, const Shape& b_shape) {
  const auto stored = [](Shape shape, bool transposed) {
    if (transposed) std::swap(shape.back(), shape[shape.size() - 2]);
    return shape;
  };
  const Interval range = operands_for(a_shape[a_shape.size() - 2] * b_shape.back());
  for (const Matmul op : {Matmul{false, false}, {false, true}, {true, false}, {true, true}}) {
    const Shape a = stored(a_shape, op.transpose_a);
    const Shape b = stored(b_shape, op.transpose_b);
    const std::string name =
        fmt::format("matmul/{}{} by {}{}", compact_text(a), op.transpose_a ? " transposed" : "",
                    compact_text(b), op.transpose_b ? " transposed" : "");
    table.add(name, [=](Trial& t) {
      const Value left = t.input(a, range);
      t.check(matmul(t.graph, left, t.state(b, range), op));
    });
  }
}

}  // namespace

void add_conv_cases(CaseTable& table) {
  add_three_by_three(table);
  add_common_layers(table);
  add_large_products(table);
  add_narrow_groups(table);
  for (Index i = 0; i < 30; ++i) add_random_conv(table, 1 + i % 3);
}

void add_benchmark_conv_cases(CaseTable& table) {
  struct Layer {
    Index channels, size, filters, kernel = 3, stride = 1;
  };
  const auto add_network = [&](const std::string& name, Index batch, const std::vector<Layer>& layers) {
    for (const auto& [channels, size, filters, kernel, stride] : layers) {
      add_conv(table, {batch, channels, size, size}, filters, square_window(2, kernel, stride, kernel / 2), 1,
               name + " ");
    }
  };
  // A stage of a ResNet starts by halving the map, on its main path and on its shortcut.
  const auto resnet = [](Layer stem, Index channels, Index size, int stages) {
    std::vector<Layer> layers = {stem, {channels, size, channels}};
    for (int stage = 1; stage < stages; ++stage, channels *= 2, size /= 2) {
      layers.push_back({channels, size, 2 * channels, 3, 2});
      layers.push_back({channels, size, 2 * channels, 1, 2});
      layers.push_back({2 * channels, size / 2, 2 * channels});
    }
    return layers;
  };
  add_network("fashion", 128, {{1, 28, 32}, {32, 28, 32}, {32, 14, 64}, {64, 14, 64}});
  add_network("resnet20", 128, resnet({3, 32, 16}, 16, 32, 3));
  add_network("resnet18", 32, resnet({3, 224, 64, 7, 2}, 64, 56, 4));
  add_network("edsr", 16, {{3, 48, 64}, {64, 48, 64}, {64, 48, 256}, {64, 96, 3}});
}

void add_matmul_cases(CaseTable& table) {
  add_matmul(table, {1, 1}, {1, 1});
  add_matmul(table, {1, 100}, {100, 17});
  add_matmul(table, {17, 100}, {100, 1});
  add_matmul(table, {17, 1}, {1, 3});
  add_matmul(table, {3, 5000}, {5000, 8});
  add_matmul(table, {130, 67}, {67, 129});
  add_matmul(table, {7, 301}, {301, 67});
  add_matmul(table, {2, 600}, {600, 128});
  add_matmul(table, {3, 5, 17}, {3, 17, 8});
  add_matmul(table, {2, 1, 5, 7}, {1, 3, 7, 9});
  const Index rows = table.pick(1, 70);
  const Index depth = table.pick(1, 200);
  add_matmul(table, {4, rows, depth}, {1, depth, table.pick(1, 70)});
}

}  // namespace lamina::verify
