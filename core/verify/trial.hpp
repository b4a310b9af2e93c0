#pragma once

#include <random>

#include <lamina/builder.hpp>
#include <lamina/device.hpp>

#include "verify/fragment.hpp"

namespace lamina::verify {

/// Where random elements lie: from `low` up to, but not including, `high`.
struct Interval {
  double low = -1;
  double high = 1;
  bool whole = false;  ///< Whole numbers only: ties are common, and sums are exact.
};

/// For sums that end in a few elements, where cancellation would make any relative error possible.
inline constexpr Interval positive{0.25, 1};
inline constexpr Interval small_integers{-3, 4, true};

/// Builds the fragment of one conformance case.
class Trial : public Fragment {
 public:
  /// The name and the seed decide every random number.
  Trial(const std::string& name, std::uint64_t seed, Precision rounding = Precision::fp32);

  [[nodiscard]] HostTensor random(const Shape& shape, Interval range = {}, DType dtype = DType::f32);

  Value input(HostTensor contents);
  Value input(const Shape& shape, Interval range = {}, DType dtype = DType::f32);
  Value state(HostTensor contents);
  Value state(const Shape& shape, Interval range = {});
  /// An input which, if `after_conv` is set and it has spatial axes, has been through a convolution that
  /// changes nothing. Its readers then see the backend's own layout, and may be fused with that.
  Value activation(const Shape& shape, Interval range = {});

  /// Compares a value with the reference's. Assigned states are always compared.
  void check(const Value& value);
  void check(const std::vector<Value>& values);
  /// The gradients that follow from a random gradient for y.
  [[nodiscard]] std::vector<Value> backward(const Value& y, const std::vector<Value>& wanted,
                                            Interval range = {});
  /// Checks y, and its gradient for each of `wanted`.
  void check_with_gradients(const Value& y, const std::vector<Value>& wanted, Interval range = {});

  bool after_conv = false;
  /// Its tensors were not chosen to keep clear of cancellation and ties, so it gets `allowed_errors`.
  bool may_be_sensitive = false;
  /// A check that needs only the reference, and comes first. It throws if the case fails.
  std::function<void(Trial&, Engine& reference)> audit;
  /// Random f32 elements have no more bits than this keeps, so that storing them rounds nothing.
  Precision precision;

 private:
  std::string state_prefix_;  ///< Cases share an engine, in which a name has one shape for good.
  std::mt19937_64 seeds_;
};

}  // namespace lamina::verify
