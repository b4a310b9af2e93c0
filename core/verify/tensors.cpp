#include "verify/tensors.hpp"

#include <cmath>
#include <limits>
#include <random>

namespace lamina {

HostTensor random_tensor(Shape shape, std::uint64_t seed, double low, double high, DType dtype) {
  // The standard fixes what the engines give, but not what the distributions make of it.
  std::mt19937_64 bits(seed);
  HostTensor tensor = HostTensor::zeros(std::move(shape), dtype);
  for (Index i = 0, size = tensor.size(); i < size; ++i) {
    tensor.set(i, low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53);
  }
  return tensor;
}

double relative_error(const HostTensor& actual, const HostTensor& expected) {
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  if (actual.shape != expected.shape) return unbounded;
  double difference = 0;
  double norm = 0;
  for (Index i = 0, size = expected.size(); i < size; ++i) {
    const double got = actual.at(i);
    const double wanted = expected.at(i);
    if (std::isfinite(got) && std::isfinite(wanted)) {
      difference += (got - wanted) * (got - wanted);
      norm += wanted * wanted;
    } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
      return unbounded;
    }
  }
  if (difference == 0) return 0;
  return norm == 0 ? unbounded : std::sqrt(difference / norm);
}

}  // namespace lamina
