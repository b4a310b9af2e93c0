// Formulas that nobody designed, over operands of every kind of broadcast, on each instruction set.

#include <random>

#include "plans.hpp"

namespace lamina::test {
namespace {

class RandomFormulas {
 public:
  explicit RandomFormulas(std::uint64_t seed) : random_(seed) {
    const Index rows = 3 + below(40);
    const Index columns = std::array{3, 16, 17, 32, 64}[below(5)];
    domain_ = {rows, columns};
    for (const Shape& shape : {domain_, domain_, Shape{columns}, Shape{columns}, Shape{rows, 1}, Shape{}}) {
      tensors_.push_back(graph_.state(std::to_string(tensors_.size()), shape));
    }
    terms_.assign(tensors_.begin(), tensors_.end());
  }

  /// Two results replace the tensors that they were worked out from, and one is summed.
  Graph build() {
    for (int i = 0; i < 8; ++i) terms_.push_back(next_term());
    const Expr summed = any();
    const std::vector<Value> results = evaluate(
        graph_,
        {{terms_.back() + 8}, {tensors_[below(2)] + any()}, {summed * summed, Reducer::sum}, {tensors_[0]}},
        {0}, domain_);
    graph_.assign(tensors_[0], results[1]);
    graph_.assign(tensors_[1], results[3]);
    graph_.output("last", results[0]);
    graph_.output("sums", results[2]);
    return std::move(graph_);
  }

 private:
  Index below(Index count) { return static_cast<Index>(random_() % count); }
  Expr any() { return below(3) == 0 ? terms_.back() : terms_[below(std::ssize(terms_))]; }

  /// Conditions compare tensors that never change, so that no rounding can turn one round.
  Expr next_term() {
    const Expr a = any();
    const Expr b = any();
    const Expr c = any();
    const Expr left = tensors_[2 + below(2)];
    const Expr right = tensors_[4 + below(2)];
    switch (below(12)) {
      case 0:
        return a + b;
      case 1:
        return a - b * 0.5;
      case 2:
        return a * b;
      case 3:
        return a / (abs(b) + 1);
      case 4:
        return a * b + c;
      case 5:
        return a + b * c;
      case 6:
        return a - b * c;
      case 7:
        return max(a, b);
      case 8:
        return min(a, -b);
      case 9:
        return select(left < right, a, 0);
      case 10:
        return select(right <= left, a, b);
      default:
        return tanh(a);
    }
  }

  std::mt19937_64 random_;
  Graph graph_;
  Shape domain_;
  std::vector<Value> tensors_;
  std::vector<Expr> terms_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(random_formulas_equal_the_reference) {
  const std::size_t devices = plugin_registry().backends.find("cpu")->list().size();
  for (std::uint64_t seed = 0; seed < 900; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Engine engine = engine_on("cpu:" + std::to_string(seed % devices));
      run_like_reference(RandomFormulas(seed).build(), engine);
    }
  }
}

}  // namespace lamina::test
