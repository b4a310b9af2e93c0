#include "verify/tensors.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include <fmt/core.h>

namespace lamina {
namespace {

/// Two NaNs are at no distance, and a NaN is infinitely far from anything else.
double distance(double first, double second) {
  if (first == second || (std::isnan(first) && std::isnan(second))) return 0;
  return std::isnan(first - second) ? HUGE_VAL : std::abs(first - second);
}

Shape position_in(const Shape& shape, Index offset) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; offset /= shape[axis])
    position[axis] = offset % shape[axis];
  return position;
}

/// An axis too short to have an inside has no border either.
bool is_on_border(const Shape& position, const Shape& shape) {
  for (std::size_t axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis] > 3 && (position[axis] == 0 || position[axis] == shape[axis] - 1)) return true;
  }
  return false;
}

}  // namespace

HostTensor random_tensor(Shape shape, std::uint64_t seed, double low, double high, DType dtype) {
  // The standard fixes what the engines give, but not what the distributions make of it.
  std::mt19937_64 bits(seed);
  HostTensor tensor = HostTensor::zeros(std::move(shape), dtype);
  for (Index i = 0, size = tensor.size(); i < size; ++i) {
    tensor.set(i, low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53);
  }
  return tensor;
}

void ErrorSum::add(double actual, double expected) {
  if (std::isfinite(actual) && std::isfinite(expected)) {
    difference_ += (actual - expected) * (actual - expected);
    norm_ += expected * expected;
  } else if (distance(actual, expected) != 0) {
    is_broken_ = true;
  }
}

ErrorSum& ErrorSum::add(const HostTensor& actual, const HostTensor& expected) {
  // A local copy stays in registers.
  ErrorSum sum = *this;
  if (actual.shape != expected.shape) {
    sum.is_broken_ = true;
  } else if (actual.dtype == DType::f32 && expected.dtype == DType::f32) {
    const std::span wanted = expected.values();
    for (std::size_t i = 0; const float got : actual.values()) sum.add(got, wanted[i++]);
  } else {
    for (Index i = 0, size = expected.size(); i < size; ++i) sum.add(actual.at(i), expected.at(i));
  }
  return *this = sum;
}

double ErrorSum::relative() const {
  if (is_broken_) return HUGE_VAL;
  if (difference_ == 0) return 0;
  return norm_ == 0 ? HUGE_VAL : std::sqrt(difference_ / norm_);
}

double peak_of(const HostTensor& tensor) {
  double peak = 0;
  const auto note = [&](double element) { peak = std::max(peak, distance(element, 0)); };
  if (tensor.dtype == DType::f32) {
    std::ranges::for_each(tensor.values(), note);
  } else {
    for (Index i = 0, size = tensor.size(); i < size; ++i) note(tensor.at(i));
  }
  return peak;
}

std::string difference_text(const HostTensor& actual, const HostTensor& expected) {
  const Shape& shape = expected.shape;
  const Index size = expected.size();
  const auto distance_at = [&](Index i) { return distance(actual.at(i), expected.at(i)); };
  Index worst = 0;
  for (Index i = 0; i < size; ++i) {
    if (distance_at(i) > distance_at(worst)) worst = i;
  }
  const double large = distance_at(worst) / 100;
  Index far = 0;
  bool only_border = true;
  for (Index i = 0; i < size; ++i) {
    if (distance_at(i) < large) continue;
    ++far;
    only_border = only_border && is_on_border(position_in(shape, i), shape);
  }
  return fmt::format("at {} it gives {:.7g} for {:.7g}; {} of {} elements stand out{}",
                     shape_text(position_in(shape, worst)), actual.at(worst), expected.at(worst), far, size,
                     only_border && far > 1 ? ", all on the border" : "");
}

}  // namespace lamina
