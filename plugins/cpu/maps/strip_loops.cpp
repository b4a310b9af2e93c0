#include "maps/strip_loops.hpp"

#include <limits>
#include <map>
#include <utility>

namespace lamina::cpu {
namespace {

/// Holds v between two loops. It is renumbered with the other temporaries.
constexpr int carry = std::numeric_limits<int>::max();

/// A loop, and the load with which the next one picks up v.
struct Cut {
  std::vector<StripStep> steps;
  StripStep resume;
};

bool is_load(const StripStep& step) { return step.link.action == Action::load; }

/// A loop of `start` and the first `count` of `rest`. If v is still needed after it and is nowhere in
/// memory, the loop ends by storing it. With no steps at all, it spreads a rowwise operand over the strip.
Cut cut_after(const StripStep& start, std::span<const StripStep> rest, std::size_t count) {
  Cut cut{{start}, start};
  bool in_memory = count > 0;
  for (const StripStep& step : rest.first(count)) {
    cut.steps.push_back(step);
    const bool moves = is_load(step) || step.link.action == Action::store;
    if (moves) cut.resume = {{Action::load, step.link.x_rowwise}, step.x};
    in_memory = moves || (in_memory && is_sum(step.link.action));
  }
  if (count < rest.size() && !is_load(rest[count]) && !in_memory) {
    cut.steps.push_back({{Action::store}, carry});
    cut.resume = {.x = carry};
  }
  return cut;
}

/// Makes the longest loop that goes on from `start` into `rest`, and advances both past it.
StripLoop take_loop(StripStep& start, std::span<const StripStep>& rest, std::span<const Chain> chains) {
  const std::size_t longest =
      std::ranges::max(chains, {}, [](const Chain& chain) { return chain.links.size(); }).links.size();
  for (std::size_t count = std::min(rest.size(), longest);; --count) {
    Cut cut = cut_after(start, rest, count);
    const auto chain = std::ranges::find_if(chains, [&](const Chain& candidate) {
      return std::ranges::equal(candidate.links, cut.steps, {}, {}, &StripStep::link);
    });
    if (chain == chains.end()) continue;
    start = cut.resume;
    rest = rest.subspan(count);
    return {chain->run, std::move(cut.steps)};
  }
}

/// Renumbers the temporaries so that few are in the cache at once, and returns how many remain.
int share_temporaries(std::vector<StripLoop>& loops, int first_temporary) {
  std::vector<int*> uses;
  std::map<int, std::size_t> last_uses;
  for (StripLoop& loop : loops) {
    for (StripStep& step : loop.steps) {
      for (int* slot : {&step.x, &step.y}) {
        if (*slot < first_temporary) continue;
        last_uses[*slot] = uses.size();
        uses.push_back(slot);
      }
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

}  // namespace

StripLoops cut_into_loops(std::span<const StripStep> steps, int first_temporary,
                          std::span<const Chain> chains) {
  StripLoops result;
  for (StripStep start; !steps.empty();) {
    if (is_load(steps.front())) {
      start = steps.front();
      steps = steps.subspan(1);
    } else {
      result.loops.push_back(take_loop(start, steps, chains));
    }
  }
  result.temporaries = share_temporaries(result.loops, first_temporary);
  return result;
}

}  // namespace lamina::cpu
