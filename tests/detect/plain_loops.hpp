#pragma once

// Works out with plain loops what an imported model should give, and compares.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "formats/npy.hpp"
#include "support/support.hpp"

namespace lamina::test::loops {

using Formula = std::function<double(double)>;

/// One sample's activations. Beyond its edges it reads as `outside`.
struct Grid {
  Index channels;
  Index height;
  Index width;
  std::vector<float> values;

  Grid(Index c, Index h, Index w, const std::function<double(Index, Index, Index)>& at)
      : channels(c), height(h), width(w), values(c * h * w) {
    for (Index i = 0; i < c * h * w; ++i) values[i] = static_cast<float>(at(i / (h * w), i / w % h, i % w));
  }

  [[nodiscard]] double operator()(Index c, Index y, Index x, double outside = 0) const {
    const bool inside = c < channels && y >= 0 && y < height && x >= 0 && x < width;
    return inside ? values[(c * height + y) * width + x] : outside;
  }

  [[nodiscard]] Grid each(const std::function<double(Index, Index, Index)>& at) const {
    return {channels, height, width, at};
  }
  [[nodiscard]] Grid then(const Formula& formula) const {
    return each([&](Index c, Index y, Index x) { return formula((*this)(c, y, x)); });
  }
};

inline Grid noise(Index channels, Index height, Index width, double low = -1, double high = 1) {
  const HostTensor tensor = random_tensor({channels * height * width}, 7, low, high);
  return {channels, height, width,
          [&](Index c, Index y, Index x) { return tensor.at((c * height + y) * width + x); }};
}

struct Sweep {
  Index size;
  Index stride;
  Index before;  ///< The padding on the top and left.
  Index rows;    ///< These two are the output's.
  Index columns;
  Index groups = 1;
  Index dilation = 1;
};

/// `weight` takes a filter, an input within its group, and a tap.
inline Grid convolved(const Grid& in, Index filters, const Sweep& s,
                      const std::function<double(Index, Index, Index)>& weight) {
  const Index share = in.channels / s.groups;
  return {filters, s.rows, s.columns, [&](Index f, Index y, Index x) {
            double sum = 0;
            for (Index i = 0; i < share * s.size * s.size; ++i) {
              const Index tap = i / share;
              sum += weight(f, i % share, tap) * in(f / (filters / s.groups) * share + i % share,
                                                    y * s.stride - s.before + tap / s.size * s.dilation,
                                                    x * s.stride - s.before + tap % s.size * s.dilation);
            }
            return sum;
          }};
}

inline Grid max_pooled(const Grid& in, const Sweep& s) {
  return {in.channels, s.rows, s.columns, [&](Index c, Index y, Index x) {
            double best = -1e30;
            for (Index tap = 0; tap < s.size * s.size; ++tap) {
              best = std::max(best, in(c, y * s.stride - s.before + tap / s.size,
                                       x * s.stride - s.before + tap % s.size, best));
            }
            return best;
          }};
}

inline Grid averaged(const Grid& in) {
  const Index area = in.height * in.width;
  return {in.channels, 1, 1, [&](Index c, Index, Index) {
            const auto plane = std::span(in.values).subspan(c * area, area);
            return std::accumulate(plane.begin(), plane.end(), 0.0) / static_cast<double>(area);
          }};
}

inline Grid softmax(const Grid& in, double temperature = 1) {
  const Grid powers = in.then([&](double x) { return std::exp(x / temperature); });
  const double total = std::accumulate(powers.values.begin(), powers.values.end(), 0.0);
  return powers.then([&](double x) { return x / total; });
}

template <class T>
std::string bytes_of(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

/// Random numbers, and the bytes of all those drawn so far.
struct Weights {
  std::string bytes;

  std::vector<float> draw(Index count, double low = -0.5, double high = 0.5) {
    const HostTensor tensor = random_tensor({count}, bytes.size(), low, high);
    std::vector<float> values(tensor.values().begin(), tensor.values().end());
    bytes += bytes_of(values);
    return values;
  }

  /// Draws scales, means and variances.
  std::function<double(Index, double)> norm(Index count) {
    const auto scale = draw(count, 0.5, 1.5);
    const auto mean = draw(count);
    const auto variance = draw(count, 0.5, 1.5);
    return [=](Index c, double x) { return (x - mean[c]) / std::sqrt(variance[c]) * scale[c]; };
  }

  Grid darknet_conv(const Grid& in, Index filters, const Sweep& sweep, bool normalizes = false) {
    const auto bias = draw(filters);
    const auto normalized = normalizes ? norm(filters) : [](Index, double x) { return x; };
    const Index share = in.channels / sweep.groups;
    const Index taps = sweep.size * sweep.size;
    const auto weights = draw(filters * share * taps);
    const Grid sums = convolved(in, filters, sweep, [&](Index f, Index c, Index tap) {
      return weights[(f * share + c) * taps + tap];
    });
    return sums.each([&](Index c, Index y, Index x) { return normalized(c, sums(c, y, x)) + bias[c]; });
  }
};

struct Files : Workspace {
  /// The model's outputs for the input must be these.
  void check(const std::string& model, const Grid& input, const std::vector<Grid>& wanted) {
    write_npy(path() / "x.npy",
              HostTensor::from({1, input.channels, input.height, input.width}, input.values));
    succeed(fmt::format("predict {} x.npy --out out --backend cpu --threads 1", model));
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const HostTensor given = read_npy(path() / fmt::format("out/output_{}.npy", i));
      BOOST_TEST_REQUIRE(given.size() == std::ssize(wanted[i].values));
      BOOST_TEST(relative_error(given, HostTensor::from(given.shape, wanted[i].values)) < 1e-5,
                 model << ", output " << i);
    }
  }

  Outcome inspect(const std::string& name, const std::string& contents) {
    write(name, contents);
    return lamina("inspect --backend cpu " + name);
  }
};

}  // namespace lamina::test::loops
