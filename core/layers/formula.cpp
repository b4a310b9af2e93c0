#include "layers/formula.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "config/spelling.hpp"
#include "graph/require.hpp"

namespace lamina {
namespace {

/// It also bounds the depth of every recursion over a formula.
constexpr int most_terms = 1024;

using Numbers = std::span<const double>;
using Exprs = std::span<const Expr>;

Expr truncated(const Expr& x) { return select(x < 0, -floor(-x), floor(x)); }
Expr is_odd(const Expr& whole) { return equal(whole - floor(whole * 0.5) * 2, 1); }

/// Halves go to the even neighbour.
Expr rounded(const Expr& x) {
  const Expr below = floor(x);
  return below + select(equal(x - below, 0.5), is_odd(below), x - below > 0.5);
}

Expr power(const Expr& base, const Expr& exponent) {
  constexpr float most_factors = 8;
  if (exponent.term().opcode == Opcode::constant) {
    const float count = std::abs(exponent.term().constant);
    if (count == 0.5F || (count == std::floor(count) && count <= most_factors)) {
      Expr product = count == 0.5F ? sqrt(base) : Expr(1);
      for (int i = 0; i < static_cast<int>(count); ++i) product = product * base;
      return exponent.term().constant < 0 ? 1 / product : product;
    }
  }
  const Expr magnitude = select(equal(exponent, 0), 1, exp(exponent * log(abs(base))));
  const Expr of_negative =
      select(equal(exponent, floor(exponent)), select(is_odd(exponent), -magnitude, magnitude), sqrt(base));
  return select(base < 0, of_negative, magnitude);
}

double truth(bool holds) { return holds ? 1 : 0; }

struct Function {
  std::string_view name;
  std::size_t operands;
  double (*of_numbers)(Numbers);
  Expr (*of_elements)(Exprs);
};

constexpr auto functions = std::to_array<Function>({
    {"+", 2, [](Numbers x) { return x[0] + x[1]; }, [](Exprs x) { return x[0] + x[1]; }},
    {"-", 2, [](Numbers x) { return x[0] - x[1]; }, [](Exprs x) { return x[0] - x[1]; }},
    {"*", 2, [](Numbers x) { return x[0] * x[1]; }, [](Exprs x) { return x[0] * x[1]; }},
    {"/", 2, [](Numbers x) { return x[0] / x[1]; }, [](Exprs x) { return x[0] / x[1]; }},
    {"abs", 1, [](Numbers x) { return std::abs(x[0]); }, [](Exprs x) { return abs(x[0]); }},
    {"ceil", 1, [](Numbers x) { return std::ceil(x[0]); }, [](Exprs x) { return -floor(-x[0]); }},
    {"equal", 2, [](Numbers x) { return truth(x[0] == x[1]); }, [](Exprs x) { return equal(x[0], x[1]); }},
    {"erf", 1, [](Numbers x) { return std::erf(x[0]); }, [](Exprs x) { return erf(x[0]); }},
    {"exp", 1, [](Numbers x) { return std::exp(x[0]); }, [](Exprs x) { return exp(x[0]); }},
    {"float", 1, [](Numbers x) -> double { return static_cast<float>(x[0]); }, [](Exprs x) { return x[0]; }},
    {"floor", 1, [](Numbers x) { return std::floor(x[0]); }, [](Exprs x) { return floor(x[0]); }},
    {"less", 2, [](Numbers x) { return truth(x[0] < x[1]); }, [](Exprs x) { return x[0] < x[1]; }},
    {"less_equal", 2, [](Numbers x) { return truth(x[0] <= x[1]); }, [](Exprs x) { return x[0] <= x[1]; }},
    {"log", 1, [](Numbers x) { return std::log(x[0]); }, [](Exprs x) { return log(x[0]); }},
    {"max", 2, [](Numbers x) { return std::max(x[0], x[1]); }, [](Exprs x) { return max(x[0], x[1]); }},
    {"min", 2, [](Numbers x) { return std::min(x[0], x[1]); }, [](Exprs x) { return min(x[0], x[1]); }},
    {"negative", 1, [](Numbers x) { return -x[0]; }, [](Exprs x) { return -x[0]; }},
    {"pow", 2, [](Numbers x) { return std::pow(x[0], x[1]); }, [](Exprs x) { return power(x[0], x[1]); }},
    {"round", 1, [](Numbers x) { return std::nearbyint(x[0]); }, [](Exprs x) { return rounded(x[0]); }},
    {"sigmoid", 1, [](Numbers x) { return 1 / (1 + std::exp(-x[0])); },
     [](Exprs x) { return sigmoid(x[0]); }},
    {"sqrt", 1, [](Numbers x) { return std::sqrt(x[0]); }, [](Exprs x) { return sqrt(x[0]); }},
    {"tanh", 1, [](Numbers x) { return std::tanh(x[0]); }, [](Exprs x) { return tanh(x[0]); }},
    {"trunc", 1, [](Numbers x) { return std::trunc(x[0]); }, [](Exprs x) { return truncated(x[0]); }},
    {"where", 3, [](Numbers x) { return x[0] != 0 ? x[1] : x[2]; },
     [](Exprs x) { return select(x[0], x[1], x[2]); }},
});

const Function& function_named(std::string_view name) {
  const auto* found = std::ranges::find(functions, name, &Function::name);
  if (found != functions.end()) return *found;
  std::vector<std::string> names = {"size"};
  for (const Function& function : functions) {
    if (function.name.size() > 1) names.emplace_back(function.name);
  }
  throw Error(Fault::usage, unknown_name("function", name, names));
}

/// The operand that a call leaves as it is, if there is one.
const Formula* unchanged(std::string_view function, std::span<const Formula> x) {
  if (function == "where" && x[0].number()) return &x[x[0].number() != 0.0 ? 1 : 2];
  if (function.size() > 1) return nullptr;
  const double neutral = function == "+" || function == "-" ? 0 : 1;
  if (x[1].number() == neutral) return x.data();
  return x[0].number() == neutral && (function == "+" || function == "*") ? &x[1] : nullptr;
}

/// How tightly the text of a formula holds together.
int precedence(const Formula& formula) {
  if (formula.kind() != Formula::Kind::call || formula.name().size() > 1) return 2;
  return formula.name() == "+" || formula.name() == "-" ? 0 : 1;
}

class Parser {
 public:
  explicit Parser(std::string_view text) : whole_(text), rest_(text) {}

  Formula all() {
    Formula formula = sum();
    if (!rest().empty()) fail("an operator");
    return formula;
  }

 private:
  Formula sum() { return chain("+-", &Parser::product); }
  Formula product() { return chain("*/", &Parser::factor); }

  Formula chain(std::string_view operators, Formula (Parser::*operand)()) {
    Formula left = (this->*operand)();
    while (!rest().empty() && operators.find(rest_[0]) != std::string_view::npos) {
      const std::string_view sign = take(1);
      left = Formula::call(sign, {left, (this->*operand)()});
    }
    return left;
  }

  Formula factor() {
    require(++factors_ <= 2 * most_terms, "a formula may have at most {} terms", most_terms);
    if (accept('-')) return Formula::call("negative", {factor()});
    if (accept('(')) return closed(sum());
    if (const std::optional<double> value = number<double>()) return *value;
    const std::string_view word = take(rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789"));
    if (word.empty()) fail("a number, an input or a function");
    if (word.size() == 1 && word[0] >= 'a') return Formula::input(word[0] - 'a');
    expect('(');
    if (word == "size") return closed(size());
    std::vector<Formula> operands = {sum()};
    while (accept(',')) operands.push_back(sum());
    return closed(Formula::call(word, std::move(operands)));
  }

  Formula size() {
    std::string_view layer = take(rest().find(','));
    while (layer.ends_with(' ')) layer.remove_suffix(1);
    expect(',');
    const std::optional<int> axis = number<int>();
    if (!axis) fail("the number of an axis");
    return Formula::size(std::string(layer), *axis);
  }

  template <class T>
  std::optional<T> number() {
    const std::string_view text = rest();
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc{}) return {};
    take(end - text.data());
    return value;
  }

  Formula closed(Formula inner) {
    expect(')');
    return inner;
  }

  std::string_view rest() {
    take(rest_.find_first_not_of(" \t\r\n"));
    return rest_;
  }

  std::string_view take(std::size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool accept(char sign) { return rest().starts_with(sign) && !take(1).empty(); }

  void expect(char sign) {
    if (!accept(sign)) fail(fmt::format("\"{}\"", sign));
  }

  [[noreturn]] void fail(std::string_view wanted) const {
    throw Error(Fault::usage,
                fmt::format("the formula \"{}\" needs {} {}", whole_, wanted,
                            rest_.empty() ? "at its end" : fmt::format("before \"{}\"", rest_)));
  }

  std::string_view whole_;
  std::string_view rest_;
  int factors_ = 0;
};

}  // namespace

Formula Formula::parse(std::string_view text) { return Parser(text).all(); }

Formula Formula::input(Index position) {
  Formula formula = whole(position);
  formula.kind_ = Kind::input;
  return formula;
}

Formula Formula::size(std::string layer, Index axis) {
  Formula formula = whole(axis);
  formula.kind_ = Kind::size;
  formula.name_ = std::move(layer);
  return formula;
}

Formula Formula::call(std::string_view function, std::vector<Formula> operands) {
  const Function& definition = function_named(function);
  require(operands.size() == definition.operands, "{} takes {} operands, not {}", function,
          definition.operands, operands.size());
  if (std::ranges::count(operands, Kind::number, &Formula::kind_) == std::ssize(operands)) {
    std::array<double, 3> numbers{};
    std::ranges::transform(operands, numbers.begin(), &Formula::number_);
    return definition.of_numbers(numbers);
  }
  if (const Formula* same = unchanged(function, operands)) return *same;
  Formula formula;
  for (const Formula& operand : operands) formula.terms_ += operand.terms_;
  require(formula.terms_ <= most_terms, "a formula may have at most {} terms", most_terms);
  formula.kind_ = Kind::call;
  formula.name_ = function;
  formula.operands_ = std::move(operands);
  return formula;
}

std::optional<double> Formula::number() const {
  return kind_ == Kind::number ? std::optional(number_) : std::nullopt;
}

Formula Formula::replacing(Kind kind, const std::function<Formula(const Formula&)>& replace) const {
  if (kind_ == kind) return replace(*this);
  if (kind_ != Kind::call) return *this;
  std::vector<Formula> replaced;
  replaced.reserve(operands_.size());
  for (const Formula& operand : operands_) replaced.push_back(operand.replacing(kind, replace));
  return call(name_, std::move(replaced));
}

Expr Formula::over(std::span<const Value> inputs) const {
  if (kind_ == Kind::number) return number_;
  if (kind_ != Kind::call) {
    require(kind_ == Kind::input && index() < std::ssize(inputs),
            "its formula reads \"{}\", but \"from\" names no such input", text());
    return inputs[index()];
  }
  std::vector<Expr> elements;
  elements.reserve(operands_.size());
  for (const Formula& operand : operands_) elements.push_back(operand.over(inputs));
  return function_named(name_).of_elements(elements);
}

std::string Formula::text() const {
  if (kind_ == Kind::number) return fmt::format("{}", number_);
  if (kind_ == Kind::input) return {static_cast<char>('a' + index())};
  if (kind_ == Kind::size) return fmt::format("size({}, {})", name_, index());
  const int own = precedence(*this);
  std::vector<std::string> parts;
  for (const Formula& operand : operands_) {
    // Rounding depends on the order, so a right operand of equal precedence keeps its brackets too.
    const bool loose = own < 2 && precedence(operand) < own + std::ssize(parts);
    parts.push_back(loose ? fmt::format("({})", operand.text()) : operand.text());
  }
  return own < 2 ? fmt::format("{} {} {}", parts[0], name_, parts[1])
                 : fmt::format("{}({})", name_, fmt::join(parts, ", "));
}

Formula operator+(const Formula& a, const Formula& b) { return Formula::call("+", {a, b}); }
Formula operator-(const Formula& a, const Formula& b) { return Formula::call("-", {a, b}); }
Formula operator*(const Formula& a, const Formula& b) { return Formula::call("*", {a, b}); }
Formula operator/(const Formula& a, const Formula& b) { return Formula::call("/", {a, b}); }

}  // namespace lamina
