#pragma once

#include <memory>

#include <lamina/program.hpp>
#include <lamina/value.hpp>

namespace lamina {

/// A scalar formula over the elements of tensors, which broadcast as in NumPy. Numbers and values
/// convert to it, so `max(x * scale + shift, 0)` is one. `map` and `reduce` turn it into a node.
class Expr {
 public:
  struct Term {
    Opcode opcode = Opcode::constant;
    std::vector<Expr> operands;
    Value value;         ///< For `input`.
    int axis = 0;        ///< For `coordinate`.
    float constant = 0;  ///< For `constant`.
  };

  Expr(double constant);
  Expr(const Value& value);
  explicit Expr(Term term);

  [[nodiscard]] const Term& term() const { return *term_; }

 private:
  std::shared_ptr<const Term> term_;
};

[[nodiscard]] Expr operator-(const Expr& x);
[[nodiscard]] Expr operator+(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator-(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator*(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator/(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator<(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator<=(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>(const Expr& a, const Expr& b);
[[nodiscard]] Expr operator>=(const Expr& a, const Expr& b);
[[nodiscard]] Expr equal(const Expr& a, const Expr& b);
[[nodiscard]] Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false);

/// At a tie the gradient goes to `b`, so `max(x, 0)` has slope 0 at 0.
[[nodiscard]] Expr max(const Expr& a, const Expr& b);
[[nodiscard]] Expr min(const Expr& a, const Expr& b);

[[nodiscard]] Expr abs(const Expr& x);
[[nodiscard]] Expr floor(const Expr& x);
[[nodiscard]] Expr sqrt(const Expr& x);
[[nodiscard]] Expr exp(const Expr& x);
[[nodiscard]] Expr log(const Expr& x);
[[nodiscard]] Expr tanh(const Expr& x);
[[nodiscard]] Expr sigmoid(const Expr& x);
[[nodiscard]] Expr erf(const Expr& x);

/// The element's position along one axis of the node's domain.
[[nodiscard]] Expr coordinate(int axis);

// Words come from u32 tensors and from these three. They do not mix with reals.
[[nodiscard]] Expr element_index();
[[nodiscard]] Expr add_words(const Expr& a, const Expr& b);
[[nodiscard]] Expr hash(const Expr& counter, const Expr& key);
/// A word as a real in [0, 1). `uniform(hash(element_index(), key))` is the same on every backend.
[[nodiscard]] Expr uniform(const Expr& word);

}  // namespace lamina
