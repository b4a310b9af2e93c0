#include "data/random.hpp"

#include <cmath>
#include <numbers>

namespace lamina {

Random::Random(std::uint64_t seed, Stream stream, Index epoch, Index index) : state_(seed) {
  for (const Index key : {static_cast<Index>(stream), epoch, index})
    state_ = next() ^ static_cast<std::uint64_t>(key);
  state_ = next();
}

/// SplitMix64.
std::uint64_t Random::next() {
  std::uint64_t word = state_ += 0x9e3779b97f4a7c15U;
  word = (word ^ word >> 30U) * 0xbf58476d1ce4e5b9U;
  word = (word ^ word >> 27U) * 0x94d049bb133111ebU;
  return word ^ word >> 31U;
}

double Random::uniform(double low, double high) {
  return low + (high - low) * (static_cast<double>(next() >> 11U) * 0x1p-53);
}

double Random::ratio(double low, double high) { return std::exp(uniform(std::log(low), std::log(high))); }

Index Random::whole(Index low, Index high) {
  return low + static_cast<Index>(next() % static_cast<std::uint64_t>(high - low + 1));
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(1 - uniform()));
  return radius * std::cos(uniform(0, 2 * std::numbers::pi));
}

/// Marsaglia and Tsang's method for `shape` + 1, brought down by a power of a uniform number. A small shape
/// gives numbers too small for a double, hence the logarithm.
double Random::log_gamma_variate(double shape) {
  const double lowering = std::log(1 - uniform()) / shape;
  const double d = shape + 2.0 / 3;
  for (;;) {
    const double x = normal();
    const double v = std::pow(1 + x / std::sqrt(9 * d), 3);
    if (v > 0 && std::log(1 - uniform()) < x * x / 2 + d * (1 - v + std::log(v)))
      return std::log(d * v) + lowering;
  }
}

double Random::beta(double alpha) {
  const double own = log_gamma_variate(alpha);
  return 1 / (1 + std::exp(log_gamma_variate(alpha) - own));
}

}  // namespace lamina
