#pragma once

#include "device.hpp"

namespace lamina::cpu {

/// Divides the rows of some pieces evenly, and calls `visit(piece, rows)` for one worker's share.
template <class Visit>
void for_each_share(Index pieces, Index rows, Index worker, Index workers, Visit visit) {
  const Range mine = Range{0, pieces * rows}.share(worker, workers);
  for (Index first = mine.begin; first < mine.end;) {
    const Range part{first % rows, std::min(rows, first % rows + mine.end - first)};
    visit(first / rows, part);
    first += part.size();
  }
}

}  // namespace lamina::cpu
