#include "tasks/scorer.hpp"

#include <algorithm>

namespace lamina {

void WorstMistakes::add(Mistake mistake) {
  const auto place = std::ranges::upper_bound(kept_, mistake.badness, std::greater{}, &Mistake::badness);
  kept_.insert(place, std::move(mistake));
  if (kept_.size() > most) kept_.pop_back();
}

}  // namespace lamina
