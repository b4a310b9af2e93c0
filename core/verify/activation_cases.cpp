// Activations and their gradients as training fuses them, and operands that change from sample to sample.

#include <fmt/core.h>

#include "verify/cases.hpp"

namespace lamina::verify {
namespace {

using Activation = Expr (*)(const Expr& x, const Expr& slope);

constexpr std::array<std::pair<const char*, Activation>, 5> activations = {{
    {"clamp", [](const Expr& x, const Expr& /*slope*/) { return min(max(x, -1), 2); }},
    {"crossed bounds", [](const Expr& x, const Expr& /*slope*/) { return min(max(x, 2), -1) + x; }},
    {"nested bounds",
     [](const Expr& x, const Expr& /*slope*/) { return max(max(min(min(x, 1), 3), -2), -4); }},
    {"leak", [](const Expr& x, const Expr& /*slope*/) { return select(x > 0, x, x * 0.25); }},
    {"leak by channel", [](const Expr& x, const Expr& slope) { return select(x > 0, x, x * slope); }},
}};

void add_activations(CaseTable& table, const Shape& shape) {
  for (const auto& [name, activation] : activations) {
    table.add_in_both_layouts(
        fmt::format("map/{} of {}", name, compact_text(shape)), [=, apply = activation](Trial& t) {
          const Shape channels = {shape[1], 1, 1};
          const Value x = t.activation(shape, small_integers);
          const Value bias = t.input(channels, small_integers);
          const Value shifted = map(t.graph, x + bias);
          const Value y = map(t.graph, apply(shifted, t.input(channels, small_integers)));
          t.check_with_gradients(y, {x, bias}, small_integers);
        });
  }
}

void add_by_sample(CaseTable& table, const Shape& shape) {
  table.add_in_both_layouts("reduce/by sample and channel of " + compact_text(shape), [=](Trial& t) {
    const Value x = t.activation(shape, small_integers);
    const Expr gated =
        x * t.input({shape[0], shape[1], 1, 1}, small_integers) + t.input({shape[1], 1, 1}, small_integers);
    t.check(evaluate(t.graph, {{gated}, {gated, Reducer::sum}, {gated - 20, Reducer::max}}, {2, 3}));
  });
}

}  // namespace

void add_activation_cases(CaseTable& table) {
  add_activations(table, {2, 37, 5, 7});
  for (const Shape& shape : {Shape{3, 8, 23, 25}, Shape{3, 37, 18, 19}, Shape{2, 300, 3, 2}})
    add_by_sample(table, shape);
}

}  // namespace lamina::verify
