#include "tasks/scorer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/core.h>

namespace lamina {

std::string Metric::text() const {
  return is_share ? fmt::format("{:.2f}%", 100 * value) : fmt::format("{:#.4g}", value);
}

void WorstMistakes::add(Mistake mistake) {
  const auto place = std::ranges::upper_bound(kept_, mistake.badness, std::greater{}, &Mistake::badness);
  kept_.insert(place, std::move(mistake));
  if (kept_.size() > most) kept_.pop_back();
}

void WorstMistakes::merge(const Team& team, Index samples) {
  const std::vector<Index> counts = team.each(samples);
  const Index first = std::accumulate(counts.begin(), counts.begin() + team.rank(), Index{0});
  std::vector<Mistake> own = std::exchange(kept_, {});
  for (Mistake& mistake : own) mistake.sample += first;
  const auto of_all = [&]<class T>(T Mistake::* member) {
    std::vector<T> values(own.size());
    std::ranges::transform(own, values.begin(), member);
    return team.joined(values);
  };
  const auto places = of_all(&Mistake::sample);
  const auto badness = of_all(&Mistake::badness);
  const auto wanted = of_all(&Mistake::wanted);
  const auto given = of_all(&Mistake::given);
  for (std::size_t i = 0; i < places.size(); ++i) add({places[i], badness[i], wanted[i], given[i]});
}

}  // namespace lamina
