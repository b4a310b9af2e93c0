// Chains of copies and reshapes, which the compiler merges.

#include <numeric>
#include <random>

#include "plans.hpp"

namespace lamina::test {
namespace {

class RandomCopies {
 public:
  explicit RandomCopies(std::uint64_t seed) : random_(seed) {}

  Graph build() {
    const Shape shape = {1 + below(2), std::array{2, 3, 4, 12, 36}[below(5)], 2 + below(3), 3 + below(16)};
    Value x = graph_.input("x", shape);
    // A pool leaves it channels-last.
    if (below(2) == 0) x = pool(graph_, x, {.window = square_window(2, 1)});
    for (Index step = 2 + below(5); step > 0; --step) x = rearranged(x);
    graph_.output("y", x);
    return std::move(graph_);
  }

 private:
  Index below(Index count) { return static_cast<Index>(random_() % count); }

  Index divisor_of(Index number) {
    Index divisor = 1 + below(std::min<Index>(number, 6));
    while (number % divisor != 0) --divisor;
    return divisor;
  }

  Value rearranged(const Value& x) {
    const auto axis = static_cast<int>(below(x.rank()));
    const Index extent = x.shape[axis];
    Shape shape = x.shape;
    switch (below(7)) {
      case 0: {
        std::vector<int> order(x.rank());
        std::iota(order.begin(), order.end(), 0);
        std::swap(order[axis], order[below(x.rank())]);
        return transpose(graph_, x, order);
      }
      case 1: {
        const Index step = 1 + below(4);
        const Index first = below(std::min(step + 1, extent));
        return slice(graph_, x, axis, first, ceil_div(extent - first, step), step);
      }
      case 2:
        return slice(graph_, x, axis, extent - 1, extent, -1);
      case 3:
        return concat(graph_, {x, below(2) == 0 ? x : map(graph_, -x)}, axis);
      case 4:
        return channel_shuffle(graph_, x, divisor_of(x.shape[1]));
      case 5: {
        Shape before(x.rank());
        before[axis] = 1;
        return pad(graph_, x, before, Shape(x.rank()), 7);
      }
      default: {
        const Index factor = divisor_of(extent);
        shape[axis] /= factor;
        shape[below(x.rank())] *= factor;
        return reshape(graph_, x, shape);
      }
    }
  }

  std::mt19937_64 random_;
  Graph graph_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(random_chains_of_copies_equal_the_reference) {
  const std::size_t devices = plugin_registry().backends.find("cpu")->list().size();
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Engine engine = engine_on("cpu:" + std::to_string(seed % devices));
      run_like_reference(RandomCopies(seed).build(), engine, 1e-30);
    }
  }
}

BOOST_AUTO_TEST_CASE(an_exported_channel_shuffle_is_one_copy_for_each_half) {
  Graph g;
  const Pool keep{.window = square_window(2, 1)};
  const Value x = pool(g, g.state("x", {2, 24, 5, 7}), keep);
  const Value joined = concat(g, {x, map(g, x * g.input("scale", {}))}, 1);
  const Value halves = reshape(g, transpose(g, reshape(g, joined, {48, 2, 35}), {1, 0, 2}), {2, 2, 24, 5, 7});
  for (const Index half : {0, 1}) {
    const Value y = pool(g, reshape(g, slice(g, halves, 0, half, 1), x.shape), keep);
    g.output(std::to_string(half), reduce(g, Reducer::max, y, {2, 3}));
  }
  Engine engine = engine_on("cpu");
  BOOST_TEST(working_steps(*run_like_reference(g, engine), "copy").size() == 2U);
}

}  // namespace lamina::test
