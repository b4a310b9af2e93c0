#include "maps/strip_code.hpp"

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "maps/strip_idioms.hpp"

namespace lamina::cpu {
namespace {

/// The actions for an opcode when the registers hold its first operand, and when they hold its second.
struct Forms {
  Action first;
  std::optional<Action> second;
};

Forms forms_of(Opcode opcode) {
  switch (opcode) {
    case Opcode::negate:
      return {Action::negate};
    case Opcode::abs:
      return {Action::abs};
    case Opcode::floor:
      return {Action::floor};
    case Opcode::sqrt:
      return {Action::sqrt};
    case Opcode::exp:
      return {Action::exp};
    case Opcode::log:
      return {Action::log};
    case Opcode::tanh:
      return {Action::tanh};
    case Opcode::sigmoid:
      return {Action::sigmoid};
    case Opcode::erf:
      return {Action::erf};
    case Opcode::uniform:
      return {Action::uniform};
    case Opcode::add:
      return {Action::add, Action::add};
    case Opcode::subtract:
      return {Action::subtract, Action::reverse_subtract};
    case Opcode::multiply:
      return {Action::multiply, Action::multiply};
    case Opcode::divide:
      return {Action::divide, Action::reverse_divide};
    case Opcode::min:
      return {Action::min, Action::reverse_min};
    case Opcode::max:
      return {Action::max, Action::reverse_max};
    case Opcode::less:
      return {Action::less, Action::reverse_less};
    case Opcode::less_equal:
      return {Action::less_equal, Action::reverse_less_equal};
    case Opcode::equal:
      return {Action::equal, Action::equal};
    case Opcode::add_words:
      return {Action::add_words, Action::add_words};
    case Opcode::hash:
      return {Action::hash};
    case Opcode::select:
      return {Action::select};
    default:
      return {Action::load};
  }
}

/// Renumbers the temporaries so that few are in the cache at once, and returns how many remain.
int share_temporaries(std::vector<StripStep>& steps, int first_temporary) {
  std::vector<int*> uses;
  std::map<int, std::size_t> last_uses;
  for (StripStep& step : steps) {
    for (int* slot : {&step.x.slot, &step.y.slot}) {
      if (*slot < first_temporary) continue;
      last_uses[*slot] = uses.size();
      uses.push_back(slot);
    }
  }
  std::vector<int> holders;  // For each new temporary, the old one in it.
  for (std::size_t use = 0; use < uses.size(); ++use) {
    auto holder = std::ranges::find(holders, *uses[use]);
    if (holder == holders.end())
      holder = std::ranges::find_if(holders, [&](int old) { return last_uses[old] < use; });
    if (holder == holders.end()) holder = holders.insert(holder, 0);
    *holder = std::exchange(*uses[use], first_temporary + static_cast<int>(holder - holders.begin()));
  }
  return static_cast<int>(holders.size());
}

/// Every value is first given a temporary; those that are never read back are dropped at the end.
class Generator {
 public:
  Generator(const Program& program, const StripOperands& operands)
      : program_(&program),
        operands_(&operands),
        places_(program.instructions.size()),
        uses_(program.instructions.size()),
        delivered_(program.results.size()),
        next_slot_(operands.first_temporary) {
    for (const Instruction& instruction : program.instructions) {
      for (int i = 0; i < arity(instruction.opcode); ++i) ++uses_[instruction.operands[i]];
    }
    for (const int result : program.results) ++uses_[result];
    for (const auto& [value, leaf] : operands.leaves) {
      if (!leaf.is_bf16) places_[value] = leaf.operand;
    }
  }

  std::vector<StripStep> run() {
    std::vector<int> results = program_->results;
    std::ranges::sort(results);
    for (const int value : results) produce(value);
    // Only now has every input been read. The value in the registers goes first.
    deliver(held_, true);
    for (const int value : results) deliver(value, true);
    return finish();
  }

 private:
  [[nodiscard]] const Instruction& instruction(int value) const { return program_->instructions[value]; }

  /// Whether a value has this opcode and only one reader, which may then take over its work.
  [[nodiscard]] bool foldable(int value, Opcode opcode) const {
    return instruction(value).opcode == opcode && uses_[value] == 1;
  }

  [[nodiscard]] std::vector<Recipe> recipes(int value) const {
    if (std::vector<Recipe> ways = idiom_recipes(*program_, value); !ways.empty()) return ways;
    const Opcode opcode = instruction(value).opcode;
    const auto [a, b, c] = instruction(value).operands;
    const auto fused = [&](int product, int term, Action on_factor, Action on_term) {
      const auto [p, q, unused] = instruction(product).operands;
      return std::vector<Recipe>{{on_factor, p, q, term}, {on_factor, q, p, term}, {on_term, term, p, q}};
    };
    if (opcode == Opcode::add && foldable(a, Opcode::multiply))
      return fused(a, b, Action::multiply_add, Action::add_product);
    if (opcode == Opcode::add && foldable(b, Opcode::multiply))
      return fused(b, a, Action::multiply_add, Action::add_product);
    if (opcode == Opcode::subtract && foldable(b, Opcode::multiply)) {
      return fused(b, a, Action::multiply_take, Action::subtract_product);
    }
    const Forms forms = forms_of(opcode);
    std::vector<Recipe> ways = {{forms.first, a, b, c}};
    if (forms.second) ways.push_back({*forms.second, b, a});
    return ways;
  }

  [[nodiscard]] StripOperand place(int value) const {
    return value < 0 ? StripOperand{} : places_[value].value_or(StripOperand{});
  }

  [[nodiscard]] bool is_leaf(int value) const { return operands_->leaves.contains(value); }

  void emit(Action action, StripOperand x, StripOperand y = {}) { steps_.push_back({action, x, y}); }

  void hold(int value) {
    if (held_ != value) emit(Action::load, place(value));
    held_ = value;
  }

  void spill(int value) {
    hold(value);
    places_[value] = StripOperand{next_slot_++};
    emit(Action::store, place(value));
  }

  /// Makes the operands ready, and puts that of the cheapest recipe in the registers.
  Recipe set_up(const std::vector<Recipe>& ways) {
    for (const int operand : {ways[0].y, ways[0].x, ways[0].held}) {
      if (operand >= 0) evaluate(operand);
    }
    const Recipe best = *std::ranges::min_element(ways, {}, [&](const Recipe& way) {
      return std::pair(way.held != held_, place(way.held).motion == Motion::repeated);
    });
    hold(best.held);
    return best;
  }

  void evaluate(int value) {
    if (places_[value]) return;
    if (is_leaf(value)) {
      emit(Action::load_bf16, operands_->leaves.at(value).operand);
    } else {
      const Recipe recipe = set_up(recipes(value));
      steps_.push_back({recipe.action, place(recipe.x), place(recipe.y), recipe.low, recipe.high});
    }
    held_ = value;
    spill(value);
    deliver(value, !operands_->in_place);
  }

  void produce(int value) {
    const auto output = std::ranges::find(program_->results, value) - program_->results.begin();
    if (operands_->results[output].action == Action::sum && foldable(value, Opcode::multiply)) {
      const auto [a, b, unused] = instruction(value).operands;
      const Action action = a == b ? Action::sum_squares : Action::sum_products;
      const Recipe recipe = set_up({{action, a, -1, b}, {action, b, -1, a}});
      emit(action, operands_->results[output].target, place(a == b ? -1 : recipe.y));
      delivered_[output] = true;
      return;
    }
    // An input that is passed through could be overwritten before its turn came.
    if (operands_->in_place && is_leaf(value) && places_[value]) spill(value);
    evaluate(value);
    deliver(value, !operands_->in_place);
  }

  void deliver(int value, bool may_store) {
    for (std::size_t output = 0; output < delivered_.size(); ++output) {
      const StripResult& result = operands_->results[output];
      const bool reduces = result.action >= Action::sum;
      if (program_->results[output] != value || delivered_[output] || !(reduces || may_store)) continue;
      hold(value);
      emit(result.action, result.target);
      delivered_[output] = true;
      if (result.action == Action::store && !is_leaf(value)) places_[value] = result.target;
    }
  }

  /// Drops stores to temporaries that nothing reads.
  std::vector<StripStep> finish() {
    std::set<int> read;
    for (const StripStep& step : steps_) {
      if (step.action != Action::store) read.insert({step.x.slot, step.y.slot});
    }
    std::erase_if(steps_, [&](const StripStep& step) {
      return step.x.slot >= operands_->first_temporary && !read.contains(step.x.slot);
    });
    return std::move(steps_);
  }

  const Program* program_;
  const StripOperands* operands_;
  std::vector<std::optional<StripOperand>> places_;  ///< Where each value can be read.
  std::vector<int> uses_;
  std::vector<bool> delivered_;
  std::vector<StripStep> steps_;
  int next_slot_;
  int held_ = -1;  ///< The value in the registers.
};

}  // namespace

StripCode generate_code(const Program& program, const StripOperands& operands) {
  StripCode code{Generator(program, operands).run()};
  code.temporaries = share_temporaries(code.steps, operands.first_temporary);
  return code;
}

}  // namespace lamina::cpu
