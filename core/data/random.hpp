#pragma once

#include "data/shuffle.hpp"

namespace lamina {

/// Random numbers for one sample or batch, which depend on its keys alone. The standard library's
/// distributions differ between platforms, so these are our own.
class Random {
 public:
  Random(std::uint64_t seed, Stream stream, Index epoch, Index index);

  /// From `low` up to, but without, `high`.
  double uniform(double low = 0, double high = 1);
  /// Uniform in its logarithm.
  double ratio(double low, double high);
  /// From `low` to `high`, both included.
  Index whole(Index low, Index high);
  bool chance(double probability) { return uniform() < probability; }
  double normal();
  /// From the beta distribution whose two parameters are both `alpha`.
  double beta(double alpha);

 private:
  std::uint64_t next();
  double log_gamma_variate(double shape);

  std::uint64_t state_;
};

}  // namespace lamina
