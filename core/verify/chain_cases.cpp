#include <cmath>

#include <fmt/format.h>

#include "verify/cases.hpp"

// Pieces of real networks, which the compiler offers to a backend as fused groups.

namespace lamina::verify {
namespace {

Expr relu(const Expr& x) { return max(x, 0); }
Expr leaky_relu(const Expr& x) { return select(x > 0, x, x * 0.1); }
Expr silu(const Expr& x) { return x * sigmoid(x); }

/// Builds layers with random parameters, and remembers what has a gradient to check.
class Chain {
 public:
  explicit Chain(Trial& trial) : trial_(&trial), graph_(&trial.graph) {}

  Value input(const Shape& shape, Interval range = {}) { return track(trial_->input(shape, range)); }
  Value apply(const Expr& formula) { return map(*graph_, formula); }

  Value per_channel(const Value& x, Interval range = {}) {
    Shape shape(x.shape.size(), 1);
    shape[1] = x.shape[1];
    return reshape(*graph_, track(trial_->state({x.shape[1]}, range)), shape);
  }

  /// Its weights keep activations at about the size that they had, unless a range is given.
  Value conv(const Value& x, Index filters, Index kernel, Index stride, std::optional<Interval> range = {}) {
    const Window window = square_window(x.rank() - 2, kernel, stride, kernel / 2);
    Shape shape = window.kernel;
    shape.insert(shape.begin(), {filters, x.shape[1]});
    const double bound =
        std::sqrt(3.0 * static_cast<double>(filters) / static_cast<double>(element_count(shape)));
    return lamina::conv(*graph_, x, track(trial_->state(shape, range.value_or(Interval{-bound, bound}))),
                        {window});
  }

  Value depthwise(const Value& x, Index stride) {
    const Value weight = track(trial_->state({x.shape[1], 1, 3, 3}));
    return lamina::conv(*graph_, x, weight, {square_window(2, 3, stride, 1), x.shape[1]});
  }

  Value depthwise(const Value& x, const Window& window, Index group_size) {
    const Value weight =
        trial_->state({x.shape[1], group_size, window.kernel[0], window.kernel[1]}, {-0.5, 0.5});
    return lamina::conv(*graph_, x, weight, {window, x.shape[1] / group_size});
  }

  Value bias(const Value& x) { return apply(x + per_channel(x)); }

  Value scale_and_shift(const Value& x) {
    const Value scale = per_channel(x, positive);
    return apply(x * scale + per_channel(x));
  }

  /// Whole numbers stay half a unit from zero, so no rounding changes their sign.
  Value shift_clear_of_zero(const Value& x) { return apply(x + per_channel(x, small_integers) + 0.5); }

  Value batch_norm(const Value& x) {
    std::vector<int> axes = {0};
    for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
    const std::vector<Value> sums = evaluate(*graph_, {{x, Reducer::sum}, {x * x, Reducer::sum}}, axes);
    const double share = static_cast<double>(x.shape[1]) / static_cast<double>(x.size());
    const Value mean = apply(sums[0] * share);
    const Value variance = apply(sums[1] * share - mean * mean);
    const Value running = trial_->state(variance.shape, positive);
    graph_->assign(running, apply(running * 0.9 + variance * 0.1));
    const Value scale = apply(per_channel(x, positive) / sqrt(variance + 1e-5));
    return apply((x - mean) * scale + per_channel(x));
  }

  /// Its key moves on with every run.
  Value dropout(const Value& x) {
    const Value key = trial_->state(trial_->random({}, {0, 0x1p32}, DType::u32));
    const Value one = graph_->constant(HostTensor::filled({}, 1, DType::u32));
    graph_->assign(key, evaluate(*graph_, {{add_words(key, one), Reducer::none, DType::u32}}).front());
    return apply(select(uniform(hash(element_index(), key)) < 0.25, 0, x / 0.75));
  }

  Value pool(const Value& x, PoolKind kind, Index kernel) {
    return lamina::pool(*graph_, x, {kind, square_window(x.rank() - 2, kernel, 2, (kernel - 1) / 2)});
  }

  [[nodiscard]] const std::vector<Value>& tracked() const { return tracked_; }

 private:
  Value track(const Value& value) { return tracked_.emplace_back(value); }

  Trial* trial_;
  Graph* graph_;
  std::vector<Value> tracked_;
};

/// The main convolution of a chain.
struct Geometry {
  Shape input;
  Index filters = 0;
  Index kernel = 3;
  Index stride = 1;
};

using BuildChain = Value (*)(Chain&, const Geometry&);

Value main_conv(Chain& c, const Geometry& g, const Value& x, std::optional<Interval> weights = {}) {
  return c.conv(x, g.filters, g.kernel, g.stride, weights);
}

template <Expr (*activation)(const Expr&)>
Value conv_bias_kink(Chain& c, const Geometry& g) {
  const Value y = main_conv(c, g, c.input(g.input, small_integers), small_integers);
  return c.apply(activation(c.shift_clear_of_zero(y)));
}

/// What a residual network's layers become for inference, which libraries have kernels for.
template <bool residual, bool rectified>
Value folded_layer(Chain& c, const Geometry& g) {
  Value y = c.bias(main_conv(c, g, c.input(g.input)));
  if (residual) y = c.apply(y + c.input(y.shape));
  return rectified ? c.apply(relu(y)) : y;
}

Value conv_bias_silu(Chain& c, const Geometry& g) {
  return c.apply(silu(c.bias(main_conv(c, g, c.input(g.input)))));
}

/// The shift makes the map of zero differ from zero, which shows if padding comes before it.
Value shift_relu_conv(Chain& c, const Geometry& g) {
  return main_conv(c, g, c.apply(relu(c.shift_clear_of_zero(c.input(g.input, small_integers)))));
}

template <Expr (*activation)(const Expr&)>
Value conv_norm_conv(Chain& c, const Geometry& g) {
  const Value hidden = c.apply(activation(c.batch_norm(main_conv(c, g, c.input(g.input)))));
  return c.conv(hidden, g.filters, 3, 1);
}

template <Expr (*activation)(const Expr&)>
Value residual_block(Chain& c, const Geometry& g) {
  const Value x = c.apply(activation(c.shift_clear_of_zero(c.input(g.input, small_integers))));
  const Value hidden = c.apply(activation(c.batch_norm(main_conv(c, g, x))));
  const Value y = c.batch_norm(c.conv(hidden, g.filters, 3, 1));
  const Value shortcut = y.shape == x.shape ? x : c.batch_norm(c.conv(x, g.filters, 1, g.stride));
  return c.apply(activation(y + shortcut));
}

Value norm_conv_norm(Chain& c, const Geometry& g) {
  return c.batch_norm(main_conv(c, g, c.apply(silu(c.batch_norm(c.input(g.input))))));
}

Value inverted_bottleneck(Chain& c, const Geometry& g) {
  const Value wide = c.apply(silu(c.batch_norm(c.conv(c.input(g.input), g.filters, 1, 1))));
  return c.conv(c.apply(silu(c.batch_norm(c.depthwise(wide, g.stride)))), g.input[1], 1, 1);
}

Value scaled_residual(Chain& c, const Geometry& g) {
  const Value y = c.bias(main_conv(c, g, c.input(g.input)));
  return c.apply(y * 0.25 + c.input(y.shape));
}

Value conv_norm_average_pool(Chain& c, const Geometry& g) {
  return c.pool(c.apply(silu(c.batch_norm(main_conv(c, g, c.input(g.input))))), PoolKind::average, 2);
}

Value conv_affine_clamp_max_pool(Chain& c, const Geometry& g) {
  const Value y = c.scale_and_shift(main_conv(c, g, c.input(g.input)));
  return c.pool(c.apply(min(relu(y), 1)), PoolKind::max, 2);
}

/// Whole numbers that tie still tie after the same map, so every backend has the same winners.
Value shift_relu_max_pool(Chain& c, const Geometry& g) {
  const Value x = c.apply(relu(c.shift_clear_of_zero(c.input(g.input, small_integers))));
  return c.apply(c.pool(x, PoolKind::max, g.stride == 1 ? 2 : 3) * 0.5);
}

Value dropout_conv_dropout(Chain& c, const Geometry& g) {
  return c.dropout(main_conv(c, g, c.dropout(c.input(g.input))));
}

/// Two steps, so that the second must see the new weights in whatever form the backend keeps them.
void sgd_steps(Trial& t, const Geometry& g) {
  t.runs = 2;
  Chain c(t);
  const Value x = t.input(g.input);
  const Value y = c.conv(c.apply(tanh(c.bias(main_conv(c, g, x)))), 8, 3, 1);
  const std::vector<Value> slopes = t.backward(y, c.tracked());
  const Value rate = t.input({}, {0.001, 0.002});
  for (std::size_t i = 0; i < slopes.size(); ++i) {
    const Value& weight = c.tracked()[i];
    const Value velocity = t.state(weight.shape);
    const Expr next = velocity * 0.9 + slopes[i] + weight * 0.01;
    const std::vector<Value> updated = evaluate(t.graph, {{next}, {weight - rate * next}});
    t.graph.assign(velocity, updated[0]);
    t.graph.assign(weight, updated[1]);
  }
  t.check(y);
}

std::string chain_name(const char* name, const Geometry& g) {
  return fmt::format("chain/{} {} to {} k{} s{}", name, compact_text(g.input), g.filters, g.kernel, g.stride);
}

void add_backward(CaseTable& table, const char* name, BuildChain build, const Geometry& g) {
  table.add(chain_name(name, g) + " with gradients", [=](Trial& t) {
    Chain chain(t);
    const Value y = build(chain, g);
    t.check_with_gradients(y, chain.tracked());
  });
}

void add_chains(CaseTable& table, const Geometry& g) {
  const auto add_forward = [&](const char* name, BuildChain build) {
    table.add(chain_name(name, g), [=](Trial& t) {
      Chain chain(t);
      t.check(build(chain, g));
    });
  };
  const auto add_with_gradients = [&](const char* name, BuildChain build) {
    add_forward(name, build);
    add_backward(table, name, build, g);
  };
  add_with_gradients("conv bias relu", conv_bias_kink<relu>);
  add_with_gradients("conv bias leaky_relu", conv_bias_kink<leaky_relu>);
  add_with_gradients("conv bias silu", conv_bias_silu);
  add_with_gradients("shift relu conv", shift_relu_conv);
  add_with_gradients("conv norm silu conv", conv_norm_conv<silu>);
  // Normalising a projection of very few channels leaves its weights a gradient that nearly cancels.
  if (g.input[1] >= 8) add_with_gradients("residual block silu", residual_block<silu>);
  add_with_gradients("scaled residual", scaled_residual);
  add_with_gradients("conv norm silu avg_pool", conv_norm_average_pool);
  add_with_gradients("shift relu max_pool", shift_relu_max_pool);
  add_with_gradients("dropout conv dropout", dropout_conv_dropout);
  // A rounding could flip a choice in these, which moves a gradient but not a value.
  add_forward("folded relu", folded_layer<false, true>);
  add_forward("folded residual", folded_layer<true, false>);
  add_forward("folded residual relu", folded_layer<true, true>);
  add_forward("conv norm relu conv", conv_norm_conv<relu>);
  add_forward("residual block relu", residual_block<relu>);
  add_forward("conv affine clamp max_pool", conv_affine_clamp_max_pool);
  table.add(chain_name("sgd steps", g), [=](Trial& t) { sgd_steps(t, g); });
}

void add_state_updates(CaseTable& table) {
  table.add("chain/two states trade places", [](Trial& t) {
    t.runs = 3;
    const Value a = t.state({17, 33});
    const Value b = t.state({17, 33});
    t.graph.assign(a, b);
    t.graph.assign(b, map(t.graph, a * 2));
  });
  table.add("chain/one map writes each of its inputs over the other", [](Trial& t) {
    const Value a = t.state({16, 33});
    const Value b = t.state({16, 33});
    const std::vector<Value> next = evaluate(t.graph, {{b + 1}, {a * 2}});
    t.graph.assign(a, next[0]);
    t.graph.assign(b, next[1]);
  });
  table.add("chain/a state is read after its update is made", [](Trial& t) {
    t.runs = 2;
    const Value weight = t.state({17, 17});
    const Value next = map(t.graph, weight * 0.5 + t.input({17, 17}));
    t.graph.assign(weight, next);
    t.check(matmul(t.graph, next, weight));
  });
}

/// Networks without gradients, whose inner tensors lie in whatever storage a device has for inference.
void add_inference(CaseTable& table, const char* name, Expr (*activation)(const Expr&)) {
  const auto unit = [=](Chain& c, const Value& y) { return c.apply(activation(c.bias(y))); };
  table.add(fmt::format("chain/inference: {} classifier", name), [=](Trial& t) {
    Chain c(t);
    const Value stem = unit(c, c.conv(c.input({3, 3, 14, 13}), 22, 3, 1));
    const Value block = unit(c, c.apply(c.depthwise(stem, 1) * 0.5 + stem));
    const Value pooled = c.pool(unit(c, c.conv(block, 10, 3, 1)), PoolKind::max, 2);
    const Value rows = reshape(t.graph, pooled, {3, pooled.size() / 3});
    t.check({matmul(t.graph, rows, t.state({rows.shape[1], 7}, positive)), c.conv(pooled, 6, 1, 1)});
  });
  table.add(fmt::format("chain/inference: {} resized and padded", name), [=](Trial& t) {
    Chain c(t);
    const Value stem = unit(c, c.conv(c.input({2, 3, 9, 11}), 6, 3, 1));
    for (const Interpolation kind : {Interpolation::floor, Interpolation::ceil, Interpolation::linear})
      t.check(resample(t.graph, stem, {kind, {0.6, 1.4}, {-0.2, 0.2}}, {15, 8}));
    t.check(adaptive_pool(t.graph, stem, PoolKind::max, {4, 3}));
    t.check(c.conv(pad(t.graph, transpose(t.graph, stem, {0, 1, 3, 2}), {0, 0, 1, 0}, {0, 1, 2, 3}, 0.5), 5,
                   3, 2));
  });
  table.add(fmt::format("chain/inference: {} with slices and shuffles", name), [=](Trial& t) {
    Chain c(t);
    const Value stem = unit(c, c.conv(c.input({2, 5, 8, 10}), 16, 3, 1));
    const Value branch = unit(c, c.conv(slice(t.graph, stem, 1, 8, 8), 6, 1, 1));
    const Value mixed =
        channel_shuffle(t.graph, concat(t.graph, {slice(t.graph, stem, 1, 0, 8), branch}, 1), 2);
    const Value coarse = c.pool(mixed, PoolKind::average, 3);
    const Value fine = resample(t.graph, coarse, {Interpolation::floor, {0.5, 0.5}, {0, 0}}, {8, 10});
    t.check(c.conv(concat(t.graph, {stem, fine}, 1), 9, 3, 2));
  });
}

/// A depthwise convolution between pointwise ones, which a backend may run as one chain.
void add_separable(CaseTable& table, const Shape& input, Index width, const Window& window,
                   Index group_size = 1) {
  const std::string shapes = fmt::format("{} by {} {}", compact_text(input), width, compact_text(window));
  table.add("chain/separable: inverted residual " + shapes, [=](Trial& t) {
    Chain c(t);
    const Value wide = c.apply(min(relu(c.bias(c.conv(c.input(input), width, 1, 1))), 1));
    const Value y =
        c.bias(c.conv(c.apply(leaky_relu(c.bias(c.depthwise(wide, window, group_size)))), input[1], 1, 1));
    t.check(c.apply(y + c.input(y.shape)));
  });
  table.add("chain/separable: silu throughout " + shapes, [=](Trial& t) {
    Chain c(t);
    const Value wide = c.apply(silu(c.bias(c.conv(c.apply(silu(c.input(input))), width, 1, 1))));
    t.check(c.apply(silu(c.conv(c.apply(silu(c.bias(c.depthwise(wide, window, group_size)))), 10, 1, 1))));
  });
  table.add("chain/separable: halves " + shapes, [=](Trial& t) {
    Chain c(t);
    const Value wide = c.bias(c.depthwise(c.conv(c.input(input), width, 1, 1), window, group_size));
    t.check({wide, c.conv(c.depthwise(c.apply(relu(wide)), square_window(2, 3, 1, 1), 1), 20, 1, 1)});
  });
}

}  // namespace

void add_chain_cases(CaseTable& table) {
  add_chains(table, {{2, 16, 13, 14}, 16});
  add_chains(table, {{3, 17, 6, 5}, 17});
  add_chains(table, {{2, 32, 4, 4}, 64});
  add_chains(table, {{2, 3, 11, 9}, 16});
  add_chains(table, {{2, 16, 11, 10}, 32, 3, 2});
  add_chains(table, {{2, 100, 5, 5}, 24, 1});
  add_chains(table, {{3, 16, 21}, 16});
  add_chains(table, {{1, 8, 4, 5, 4}, 12});
  // Threads divide the filters, and a deep sum waits unfinished before the maps after it.
  const Geometry deep{{1, 530, 3, 5}, 70, 1};
  add_backward(table, "deep residual", folded_layer<true, false>, deep);
  add_backward(table, "deep norm conv norm", norm_conv_norm, deep);
  add_backward(table, "deep norm conv norm", norm_conv_norm, {{2, 512, 8, 8}, 256});
  add_backward(table, "inverted bottleneck", inverted_bottleneck, {{2, 8, 9, 10}, 32});
  add_backward(table, "inverted bottleneck", inverted_bottleneck, {{2, 8, 9, 10}, 17, 3, 2});
  add_separable(table, {1, 6, 45, 37}, 36, square_window(2, 3, 1, 1));
  add_separable(table, {1, 3, 9, 24}, 18, square_window(2, 3, 1, 1));
  add_separable(table, {3, 4, 21, 50}, 8, square_window(2, 3, 1, 1));
  add_separable(table, {2, 8, 30, 41}, 24, square_window(2, 5, 2, 2), 4);
  table.add("chain/separable: after a stem", [](Trial& t) {
    Chain c(t);
    const Value stem = c.apply(relu(c.bias(c.conv(c.input({2, 3, 37, 44}), 16, 3, 2))));
    t.check(c.conv(c.apply(relu(c.bias(c.depthwise(stem, 1)))), 8, 1, 1));
  });
  table.add("chain/pooled stem", [](Trial& t) {
    Chain c(t);
    const Value pooled =
        c.pool(c.apply(leaky_relu(c.bias(c.conv(c.input({2, 3, 45, 38}), 24, 5, 2)))), PoolKind::max, 3);
    t.check(c.bias(c.pool(c.apply(silu(c.conv(pooled, 10, 1, 1))), PoolKind::average, 2)));
  });
  add_separable(table, {1, 48, 5, 7}, 488, square_window(2, 3, 1, 1));
  add_state_updates(table);
  add_inference(table, "leaky", leaky_relu);
  add_inference(table, "bounded", [](const Expr& x) { return min(relu(x), 1); });
}

}  // namespace lamina::verify
