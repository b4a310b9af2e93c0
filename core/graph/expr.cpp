#include <lamina/expr.hpp>

namespace lamina {
namespace {

Expr apply(Opcode opcode, std::vector<Expr> operands) {
  return Expr(Expr::Term{.opcode = opcode, .operands = std::move(operands)});
}

bool is(const Expr& x, float constant) {
  return x.term().opcode == Opcode::constant && x.term().constant == constant;
}

}  // namespace

Expr::Expr(double constant) : Expr(Term{.constant = static_cast<float>(constant)}) {}
Expr::Expr(const Value& value) : Expr(Term{.opcode = Opcode::input, .value = value}) {}
Expr::Expr(Term term) : term_(std::make_shared<const Term>(std::move(term))) {}

Expr operator+(const Expr& a, const Expr& b) {
  if (is(a, 0)) return b;
  return is(b, 0) ? a : apply(Opcode::add, {a, b});
}

Expr operator*(const Expr& a, const Expr& b) {
  if (is(a, 1)) return b;
  return is(b, 1) ? a : apply(Opcode::multiply, {a, b});
}

Expr operator-(const Expr& x) { return apply(Opcode::negate, {x}); }
Expr operator-(const Expr& a, const Expr& b) { return is(b, 0) ? a : apply(Opcode::subtract, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return is(b, 1) ? a : apply(Opcode::divide, {a, b}); }
Expr operator<(const Expr& a, const Expr& b) { return apply(Opcode::less, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return apply(Opcode::less_equal, {a, b}); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
Expr equal(const Expr& a, const Expr& b) { return apply(Opcode::equal, {a, b}); }

Expr select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return apply(Opcode::select, {condition, if_true, if_false});
}

Expr max(const Expr& a, const Expr& b) { return apply(Opcode::max, {a, b}); }
Expr min(const Expr& a, const Expr& b) { return apply(Opcode::min, {a, b}); }
Expr abs(const Expr& x) { return apply(Opcode::abs, {x}); }
Expr floor(const Expr& x) { return apply(Opcode::floor, {x}); }
Expr sqrt(const Expr& x) { return apply(Opcode::sqrt, {x}); }
Expr exp(const Expr& x) { return apply(Opcode::exp, {x}); }
Expr log(const Expr& x) { return apply(Opcode::log, {x}); }
Expr tanh(const Expr& x) { return apply(Opcode::tanh, {x}); }
Expr sigmoid(const Expr& x) { return apply(Opcode::sigmoid, {x}); }
Expr erf(const Expr& x) { return apply(Opcode::erf, {x}); }

Expr coordinate(int axis) { return Expr(Expr::Term{.opcode = Opcode::coordinate, .axis = axis}); }
Expr element_index() { return apply(Opcode::index, {}); }
Expr add_words(const Expr& a, const Expr& b) { return apply(Opcode::add_words, {a, b}); }
Expr hash(const Expr& counter, const Expr& key) { return apply(Opcode::hash, {counter, key}); }
Expr uniform(const Expr& word) { return apply(Opcode::uniform, {word}); }

}  // namespace lamina
