#include "tasks/scorer.hpp"

#include <algorithm>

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

}  // namespace lamina
