#include "maps/totals.hpp"

#include <cmath>
#include <limits>

namespace lamina::cpu {
namespace {

constexpr auto greater_or_nan = [](auto best, auto value) {
  const auto greater = value > best ? value : best;
  return std::isnan(value) ? value : greater;
};

/// Combines a run into one number, in several lanes so that no step waits for the last. No run is longer than
/// a strip, so single precision does for the lanes.
double combined(double total, const float* run, Index length, auto combine) {
  constexpr Index ways = 16;
  Index done = 0;
  if (length >= ways) {
    std::array<float, ways> parts;
    std::copy_n(run, ways, parts.begin());
    for (done = ways; done + ways <= length; done += ways) {
#pragma GCC unroll 1
      for (Index i = 0; i < ways; ++i) parts[i] = combine(parts[i], run[done + i]);
    }
#pragma GCC unroll 1
    for (Index i = 0; i < ways / 4; ++i)
      parts[i] = combine(combine(parts[i], parts[i + 4]), combine(parts[i + 8], parts[i + 12]));
    total = combine(total, double{combine(combine(parts[0], parts[1]), combine(parts[2], parts[3]))});
  }
  for (; done < length; ++done) total = combine(total, double{run[done]});
  return total;
}

}  // namespace

Totals::Totals(Reducer reducer, Index size)
    : reducer_(reducer), values_(size), indices_(reducer == Reducer::argmax ? size : 0) {}

template <class Use>
void Totals::with_combination(Use use) const {
  reducer_ == Reducer::sum ? use(std::plus{}) : use(greater_or_nan);
}

float Totals::neutral() const {
  return reducer_ == Reducer::sum ? 0 : -std::numeric_limits<float>::infinity();
}

void Totals::clear() {
  std::ranges::fill(values_, neutral());
  std::ranges::fill(indices_, std::numeric_limits<Index>::max());
}

void Totals::clear_row(std::span<float> row) const { std::ranges::fill(row, neutral()); }

void Totals::fold_row(std::span<float> row, Index period) const {
  with_combination([&](auto combine) {
    for (Index length = std::ssize(row); length > period;) {
      const Index kept = round_up(ceil_div(length, 2), period);
      std::transform(row.begin() + kept, row.begin() + length, row.begin(), row.begin(), combine);
      length = kept;
    }
  });
}

void Totals::challenge(Index place, double value, Index index) {
  const double best = values_[place];
  const bool ties = value == best || (std::isnan(value) && std::isnan(best));
  if (ties ? index < indices_[place] : value > best || std::isnan(value)) {
    values_[place] = value;
    indices_[place] = index;
  }
}

void Totals::take(const Walk<2>& walk, Range turns, const float* values) {
  const Index place_step = walk.steps()[0];
  const Index index_step = walk.steps()[1];
  if (reducer_ == Reducer::argmax) {
    walk.for_each_run(turns, [&](const auto& offsets, Index done, Index length) {
      for (Index i = 0; i < length; ++i)
        challenge(offsets[0] + i * place_step, values[done + i], offsets[1] + i * index_step);
    });
    return;
  }
  with_combination([&](auto combine) {
    walk.for_each_run(turns, [&](const auto& offsets, Index done, Index length) {
      double* totals = &values_[offsets[0]];
      if (place_step == 0) {
        *totals = combined(*totals, values + done, length, combine);
        return;
      }
      for (Index i = 0; i < length; ++i)
        totals[i * place_step] = combine(totals[i * place_step], double{values[done + i]});
    });
  });
}

void Totals::take(const Totals& other) {
  if (reducer_ != Reducer::argmax) {
    with_combination(
        [&](auto combine) { std::ranges::transform(values_, other.values_, values_.begin(), combine); });
    return;
  }
  for (Index place = 0; place < std::ssize(values_); ++place)
    challenge(place, other.values_[place], other.indices_[place]);
}

void Totals::write(DType dtype, std::byte* result) const {
  if (dtype == DType::f32 && reducer_ != Reducer::argmax) {
    std::ranges::transform(values_, reinterpret_cast<float*>(result),
                           [](double total) { return static_cast<float>(total); });
    return;
  }
  for (Index place = 0; place < std::ssize(values_); ++place) {
    store_element(dtype, result, place,
                  reducer_ == Reducer::argmax ? static_cast<double>(indices_[place]) : values_[place]);
  }
}

}  // namespace lamina::cpu
