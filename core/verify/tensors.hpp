#pragma once

#include <lamina/tensor.hpp>

namespace lamina {

/// Seeded values, uniform in [low, high), then converted to `dtype`. They are the same on every machine.
[[nodiscard]] HostTensor random_tensor(Shape shape, std::uint64_t seed, double low = -1, double high = 1,
                                       DType dtype = DType::f32);

/// The error of any number of tensors, taken as one.
class ErrorSum {
 public:
  ErrorSum& add(const HostTensor& actual, const HostTensor& expected);
  void add(double actual, double expected);

  /// Whether shapes differed, or one side held a NaN or an infinity that the other did not.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  /// |actual - expected| / |expected| in the L2 norm. It is infinite if the sum is broken.
  [[nodiscard]] double relative() const;
  /// A broken sum exceeds any limit.
  [[nodiscard]] bool exceeds(double limit) const { return is_broken_ || relative() > limit; }

 private:
  double difference_ = 0;
  double norm_ = 0;
  bool is_broken_ = false;
};

[[nodiscard]] inline double relative_error(const HostTensor& actual, const HostTensor& expected) {
  return ErrorSum().add(actual, expected).relative();
}

/// The largest magnitude. A NaN counts as infinite.
[[nodiscard]] double peak_of(const HostTensor& tensor);

/// Where two tensors of one shape differ: "at [0, 3, 0, 5] it gives 1.5 for 0.25; 40 of 800 elements...".
[[nodiscard]] std::string difference_text(const HostTensor& actual, const HostTensor& expected);

}  // namespace lamina
