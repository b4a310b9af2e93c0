#include "maps/totals.hpp"

#include <cmath>
#include <limits>
#include <numeric>

namespace lamina::cpu {

Totals::Totals(Reducer reducer, Index size)
    : reducer_(reducer), values_(size), indices_(reducer == Reducer::sum ? 0 : size) {}

void Totals::clear() {
  std::ranges::fill(values_, reducer_ == Reducer::sum ? 0 : -std::numeric_limits<double>::infinity());
  std::ranges::fill(indices_, std::numeric_limits<Index>::max());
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
  walk.for_each_run(turns, [&](const auto& offsets, Index done, Index length) {
    const float* run = values + done;
    double* totals = &values_[offsets[0]];
    if (reducer_ != Reducer::sum) {
      for (Index i = 0; i < length; ++i)
        challenge(offsets[0] + i * place_step, run[i], offsets[1] + i * index_step);
    } else if (place_step == 0) {
      *totals +=
          std::transform_reduce(run, run + length, 0.0, std::plus{}, [](double value) { return value; });
    } else {
      for (Index i = 0; i < length; ++i) totals[i * place_step] += run[i];
    }
  });
}

void Totals::take(const Totals& other) {
  for (Index place = 0; place < std::ssize(values_); ++place) {
    if (reducer_ == Reducer::sum) {
      values_[place] += other.values_[place];
    } else {
      challenge(place, other.values_[place], other.indices_[place]);
    }
  }
}

void Totals::write(DType dtype, std::byte* result) const {
  for (Index place = 0; place < std::ssize(values_); ++place) {
    store_element(dtype, result, place,
                  reducer_ == Reducer::argmax ? static_cast<double>(indices_[place]) : values_[place]);
  }
}

}  // namespace lamina::cpu
