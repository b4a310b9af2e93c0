// The conformance cases are too small for most of Winograd's forms to pay, so the CPU would not choose them
// there.

#include <fmt/core.h>

#include "graph/geometry.hpp"
#include "support/support.hpp"
#include "verify/cases.hpp"
#include "verify/conformance.hpp"

namespace lamina::test {
namespace {

using verify::Trial;

struct Layer {
  Shape x;
  Index filters;
  Window window;
  Index groups = 1;
};

Window window_of(const Shape& kernel, const Shape& stride, const Shape& before, const Shape& after,
                 const Shape& dilation = {}) {
  return {kernel, stride, dilation.empty() ? Shape(kernel.size(), 1) : dilation, before, after};
}

/// As in inference, as in training, and as a transposed convolution.
void add_cases(std::vector<NamedCase>& cases, const Layer& layer) {
  const Conv op{layer.window, layer.groups};
  Shape y = windowed_shape(layer.x, layer.window);
  y[1] = layer.filters;
  Shape w = layer.window.kernel;
  w.insert(w.begin(), {layer.filters, layer.x[1] / layer.groups});
  const auto per_channel = [](Trial& t, const Shape& of) {
    Shape shape(of.size(), 1);
    shape[1] = of[1];
    return t.state(shape);
  };
  const std::string name = fmt::format("{} to {} {} g{}", verify::compact_text(layer.x), layer.filters,
                                       verify::compact_text(layer.window), layer.groups);
  cases.emplace_back("simple/" + name, [=](Trial& t) {
    const Value bias = per_channel(t, y);
    t.check(map(t.graph, max(conv(t.graph, t.input(layer.x), t.state(w), op) + bias, 0)));
  });
  cases.emplace_back("staged/" + name, [=](Trial& t) {
    const Value x = map(t.graph, max(t.input(layer.x), 0));
    const Value result = conv(t.graph, x, t.state(w), op);
    t.check(map(t.graph, result * result));
  });
  cases.emplace_back("gradients/" + name, [=](Trial& t) {
    const Value dy = t.input(y);
    const Value bias = per_channel(t, layer.x);
    const Value weights = t.state(w);
    const Value x = t.input(layer.x);
    t.check(map(t.graph, conv_input_grad(t.graph, dy, weights, op, layer.x) + bias));
    t.check(conv_weight_grad(t.graph, x, dy, op));
  });
}

/// Checks the layers, each of which must reach Winograd's algorithm, and returns the variants that ran.
std::string check_layers(const std::vector<Layer>& layers, const std::string& backend, int threads) {
  Engine subject = engine_on(backend, threads);
  Engine reference = engine_on("reference");
  std::string all_variants;
  for (const Layer& layer : layers) {
    std::vector<NamedCase> cases;
    add_cases(cases, layer);
    std::string variants;
    for (const NamedCase& named : cases) {
      const CaseResult result =
          run_case(named, {&subject, &reference}, {}, [](const std::string&) {}).value_or(CaseResult{});
      BOOST_TEST((result.verdict == Verdict::passed),
                 backend << ": " << named.first << ": " << result.reason);
      for (const std::string& variant : result.variants) variants += variant + "\n";
    }
    BOOST_TEST(variants.find("winograd") != std::string::npos,
               backend << ": " << cases[0].first << " ran as " << variants);
    all_variants += variants;
  }
  return all_variants;
}

const std::vector<Layer> folded_layers = {
    {{2, 19, 23, 30}, 35, square_window(2, 5, 1, 2)},
    {{2, 16, 21, 26}, 24, square_window(2, 7, 1, 3)},
    {{1, 17, 30, 29}, 16, window_of({9, 8}, {1, 1}, {4, 0}, {2, 5})},
    {{2, 40, 20, 20}, 40, window_of({3, 5}, {1, 1}, {1, 2}, {1, 2})},
    {{2, 5, 61, 58}, 48, square_window(2, 7, 2, 3)},
    {{3, 33, 35, 32}, 40, square_window(2, 5, 2, 2)},
    {{4, 64, 28, 28}, 64, square_window(2, 4, 2, 1)},
    {{2, 24, 50, 47}, 33, window_of({7, 8}, {2, 3}, {0, 4}, {3, 1})},
    {{2, 35, 25, 23}, 48, window_of({3, 3}, {1, 1}, {2, 3}, {2, 3}, {2, 3})},
    {{2, 60, 22, 24}, 54, square_window(2, 5, 1, 2), 3},
    {{1, 33, 5, 15, 16}, 40, square_window(3, 3, 1, 1)},
    {{1, 20, 7, 18, 17}, 32, window_of({3, 5, 5}, {2, 1, 1}, {1, 2, 2}, {1, 2, 2})},
    {{1, 32, 6, 500}, 32, square_window(2, 3, 1, 1)},
};

}  // namespace

BOOST_AUTO_TEST_SUITE(winograd)

BOOST_AUTO_TEST_CASE(strides_dilation_groups_large_filters_and_volumes_fold) {
  check_layers(folded_layers, "cpu", 3);
}

BOOST_AUTO_TEST_CASE(few_channels_at_a_stride_share_vectors) {
  std::vector<Layer> layers = {{{1, 6, 63, 63}, 64, square_window(2, 9, 3, 4)}};
  for (const Index channels : {5, 7, 9, 10, 13})
    layers.push_back({{1, channels, 40, 40}, 64, square_window(2, 7, 2, 3)});
  check_layers(layers, "cpu", 2);
}

BOOST_AUTO_TEST_CASE(a_weight_gradient_is_summed_in_several_runs) {
  check_layers({{{3300, 16, 8, 8}, 16, square_window(2, 3, 1, 1)}}, "cpu", 1);
}

BOOST_AUTO_TEST_CASE(large_filters_are_transformed_as_they_are_used) {
  const std::string variants = check_layers({{{1, 200, 7, 7}, 150, square_window(2, 3, 1, 1)},
                                             {{1, 272, 13, 10}, 100, square_window(2, 3, 1, 1)},
                                             {{9, 130, 14, 15}, 136, square_window(2, 3, 1, 1)},
                                             {{2, 100, 12, 12}, 120, square_window(2, 5, 1, 2)}},
                                            "cpu", 2);
  BOOST_TEST(variants.find("streamed") != std::string::npos);
  BOOST_TEST(variants.find("split") != std::string::npos);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
