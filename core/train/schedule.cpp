#include "train/schedule.hpp"

#include <cmath>
#include <numbers>

namespace lamina {

Schedule::Schedule(Options& options)
    : cosine_(options.choice("type", {"constant", "cosine"}, "constant") == "cosine"),
      warmup_(options.get_or("warmup", 0.0, zero_to_one)) {}

double Schedule::factor(Index step, Index steps) const {
  const auto now = static_cast<double>(step);
  const auto end = static_cast<double>(steps);
  const double warm = std::round(warmup_ * end);
  // The first step already moves: a rate of zero would waste its batch.
  if (now < warm) return (now + 1) / warm;
  return cosine_ ? (1 + std::cos(std::numbers::pi * (now - warm) / (end - warm))) / 2 : 1;
}

}  // namespace lamina
