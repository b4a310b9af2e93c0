// Writes small Darknet and Beatmup files, and works out what they should give with plain loops.

#include <algorithm>
#include <cmath>
#include <numeric>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/core.h>

#include "cli/workspace.hpp"
#include "formats/npy.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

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

Grid noise(Index channels, Index height, Index width, double low = -1, double high = 1) {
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
Grid convolved(const Grid& in, Index filters, const Sweep& s,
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

Grid max_pooled(const Grid& in, const Sweep& s) {
  return {in.channels, s.rows, s.columns, [&](Index c, Index y, Index x) {
            double best = -1e30;
            for (Index tap = 0; tap < s.size * s.size; ++tap) {
              best = std::max(best, in(c, y * s.stride - s.before + tap / s.size,
                                       x * s.stride - s.before + tap % s.size, best));
            }
            return best;
          }};
}

Grid averaged(const Grid& in) {
  const Index area = in.height * in.width;
  return {in.channels, 1, 1, [&](Index c, Index, Index) {
            const auto plane = std::span(in.values).subspan(c * area, area);
            return std::accumulate(plane.begin(), plane.end(), 0.0) / static_cast<double>(area);
          }};
}

Grid softmax(const Grid& in, double temperature = 1) {
  const Grid powers = in.then([&](double x) { return std::exp(x / temperature); });
  const double total = std::accumulate(powers.values.begin(), powers.values.end(), 0.0);
  return powers.then([&](double x) { return x / total; });
}

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double leaky(double x) { return x > 0 ? x : 0.1 * x; }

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

const std::string wide_header = bytes_of<std::int32_t>({0, 2, 5, 123, 0});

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

constexpr const char* detector = R"([net]
width=10
height=7
channels=3
learning_rate=0.001

# 0
[convolutional]
batch_normalize=1
filters=8
size=3
pad=1
activation=leaky

[conv]
filters = 8   # grouped and dilated
groups=4
size=3
dilation=2
pad=1
activation=mish

[shortcut]
from=-2
activation=leaky

[maxpool]
size=2
stride=2

[maxpool]
size=3
stride=1

; 5
[route]
layers=-1, 3
groups=2
group_id=1

[avgpool]

[convolutional]
filters=8

[scale_channels]
from=5

[dropout]
probability=.15

# 10
[convolutional]
filters=7
activation=linear

[yolo]
mask=1
anchors=2,3,  5,4
num=2
classes=2
jitter=.3

[route]
layers=-3

[upsample]
stride=2
scale=0.5

[convolutional]
filters=7
size=3
stride=2
padding=1
activation=swish

[yolo]
mask=0
anchors=2,3,  5,4
num=2
classes=2
)";

std::vector<Grid> run_detector(const Grid& in, Weights& weights) {
  const Grid first = weights.darknet_conv(in, 8, {3, 1, 1, 7, 10}, true).then(leaky);
  const Grid second = weights.darknet_conv(first, 8, {3, 1, 2, 7, 10, 4, 2}).then([](double x) {
    return x * std::tanh(std::log1p(std::exp(x)));
  });
  const Grid sum =
      first.each([&](Index c, Index y, Index x) { return leaky(first(c, y, x) + second(c, y, x)); });
  const Grid halved = max_pooled(sum, {2, 2, 0, 4, 5});
  const Grid spread = max_pooled(halved, {3, 1, 1, 4, 5});
  const Grid joined =
      halved.each([&](Index c, Index y, Index x) { return c < 4 ? spread(c + 4, y, x) : halved(c, y, x); });
  const Grid gates = weights.darknet_conv(averaged(joined), 8, {1, 1, 0, 1, 1}).then(logistic);
  const Grid gated = joined.each([&](Index c, Index y, Index x) { return joined(c, y, x) * gates(c, 0, 0); });
  const Grid coarse = weights.darknet_conv(gated, 7, {1, 1, 0, 4, 5});
  const Grid enlarged(8, 8, 10, [&](Index c, Index y, Index x) { return gated(c, y / 2, x / 2) / 2; });
  return {coarse,
          weights.darknet_conv(enlarged, 7, {3, 2, 1, 4, 5}).then([](double x) { return x * logistic(x); })};
}

std::string chunk(const std::string& id, const std::string& payload) {
  const auto counted = [](const std::string& text) {
    return bytes_of<std::uint32_t>({static_cast<std::uint32_t>(text.size())}) + text;
  };
  return counted(id) + counted(payload);
}

constexpr const char* listing = R"(connections:
 - {from: input, to: a}
 - {from: a, to: b, shuffle: 2}
 - {from: a, to: b, to_input: 1, shuffle: 3}
 - {from: b, to: c}
 - {from: c, to: max}
 - {from: max, to: last}
 - {from: last, to: dense}
 - {from: dense, to: softmax}
ops:
 - {_name: input, _type: image_sampler, output_width: 11, output_height: 10}
 - {_name: a, _type: conv2d, kernel_size: 3, input_channels: 3, output_channels: 24, activation: sigmoid_like}
 - {_name: b, _type: conv2d, kernel_size: 3, input_channels: 24, output_channels: 24, groups: 3, padding: same,
    activation: BRELU6}
 - {_name: c, _type: conv2d, kernel_size: 3, input_channels: 24, output_channels: 8, stride: 2, padding: same,
    use_bias: false}
 - {_name: max, _type: pooling2d, operator: max, size: 3, stride: 2}
 - {_name: last, _type: pooling2d, operator: max, size: 2, stride: 2, padding: same}
 - {_name: dense, _type: dense, output_dims: 3}
 - {_name: softmax, _type: softmax}
)";

struct Chunks : Weights {
  std::string file;

  std::vector<float> store(const std::string& id, Index count) {
    std::vector<float> values = draw(count, -1, 1);
    file += chunk(id, bytes_of(values));
    return values;
  }

  Grid conv(const std::string& name, const Grid& in, Index filters, const Sweep& sweep, bool biased = true) {
    const Index share = in.channels / sweep.groups;
    const auto weights = store(name + "/w", filters * share * sweep.size * sweep.size);
    const auto bias = biased ? store(name + "/b", filters) : std::vector<float>(filters);
    const Grid sums = convolved(in, filters, sweep, [&](Index f, Index c, Index tap) {
      return weights[(tap * share + c) * filters + f];
    });
    return sums.each([&](Index c, Index y, Index x) { return sums(c, y, x) + bias[c]; });
  }

  Grid run(const Grid& in) {
    const Grid a = conv("a", in, 24, {3, 1, 0, 8, 9}).then([](double x) {
      return std::clamp(
          0.5 + 0.05 * x + std::clamp(0.1 * x, -0.05, 0.05) + std::clamp(0.05 * x, -0.125, 0.125), 0.0, 1.0);
    });
    const auto shuffled = [&](Index step) {
      return a.each([&](Index c, Index y, Index x) {
        return a((c / 4 * step % 6 + c / 4 * step / 6) * 4 + c % 4, y, x);
      });
    };
    const Grid sums = conv("b", shuffled(2), 24, {3, 1, 1, 8, 9, 3});
    const Grid skip = shuffled(3);
    const Grid b = sums.each([&](Index c, Index y, Index x) {
      return std::clamp(0.167 * (sums(c, y, x) + skip(c, y, x)), 0.0, 1.0);
    });
    // Eight rows need one of padding, which goes below; nine columns need one on each side.
    const Grid shifted(24, 8, 10, [&](Index c, Index y, Index x) { return b(c, y, x - 1); });
    const Grid c =
        conv("c", shifted, 8, {3, 2, 0, 4, 5}, false).then([](double x) { return std::clamp(x, 0.0, 1.0); });
    const Grid pooled = max_pooled(max_pooled(c, {3, 2, 0, 1, 2}), {2, 2, 0, 1, 1});
    const auto weights = store("dense/w", 24);
    const auto bias = store("dense/b", 3);
    return softmax({3, 1, 1, [&](Index unit, Index, Index) {
                      return std::inner_product(pooled.values.begin(), pooled.values.end(),
                                                weights.begin() + 8 * unit, double{bias[unit]});
                    }});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(darknet, Files)

BOOST_AUTO_TEST_CASE(a_detector_computes_its_maps_however_it_is_stored) {
  const Grid input = noise(3, 7, 10);
  Weights weights;
  const std::vector<Grid> maps = run_detector(input, weights);
  write("net.cfg", detector);
  write("net.weights", wide_header + weights.bytes);
  check("net.cfg", input, maps);

  write("windows.cfg",
        fmt::format("\xEF\xBB\xBF{}", boost::replace_all_copy(std::string(detector), "\n", " \r\n")));
  write("old.bin", bytes_of<std::int32_t>({0, 1, 0, 123}) + weights.bytes);
  check("windows.cfg --weights old.bin", input, maps);

  write("tune.yaml", R"(model: {import: net.cfg}
data: {train: {type: synthetic, samples: 4}, val: {type: synthetic, samples: 2}}
train: {batch: 2, freeze: "*.bn", optimizer: {lr: 0}})");
  succeed("train tune.yaml --out run --backend cpu --threads 1");
  check("run/last.safetensors", input, maps);
}

BOOST_AUTO_TEST_CASE(a_classifier_adds_maps_of_other_sizes_and_reads_transposed_weights) {
  write("net.cfg", R"([net]
width=6
height=6
channels=2
[convolutional]
filters=4
activation=linear
[convolutional]
filters=3
size=3
stride=2
pad=1
activation=relu
[shortcut]
from=-2
[convolutional]
filters=5
activation=tanh
[shortcut]
from=-2
beta=2
[connected]
output=4
batch_normalize=1
activation=leaky
[softmax]
temperature=2
[cost]
type=sse)");
  const Grid input = noise(2, 6, 6);
  for (const bool transposed : {false, true}) {
    Weights weights;
    const Grid large = weights.darknet_conv(input, 4, {1, 1, 0, 6, 6});
    const Grid small =
        weights.darknet_conv(large, 3, {3, 2, 1, 3, 3}).then([](double x) { return std::max(x, 0.0); });
    const Grid sum =
        small.each([&](Index c, Index y, Index x) { return small(c, y, x) + large(c, 2 * y, 2 * x); });
    const Grid wide =
        weights.darknet_conv(sum, 5, {1, 1, 0, 3, 3}).then([](double x) { return std::tanh(x); });
    const Grid features =
        wide.each([&](Index c, Index y, Index x) { return wide(c, y, x) + 2 * sum(c, y, x); });
    const auto bias = weights.draw(4);
    const auto matrix = weights.draw(180);
    const auto normalized = weights.norm(4);
    const Grid logits(4, 1, 1, [&](Index unit, Index, Index) {
      double total = 0;
      for (Index i = 0; i < 45; ++i)
        total += features.values[i] * matrix[transposed ? i * 4 + unit : unit * 45 + i];
      return leaky(normalized(unit, total) + bias[unit]);
    });
    write("net.weights",
          (transposed ? bytes_of<std::int32_t>({1001, 0, 0, 0}) : wide_header) + weights.bytes);
    check("net.cfg", input, {softmax(logits, 2)});
  }

  write("two.names", "too\nfew\n");
  write("four.names", "same\r\nsame \r\nsame\r\nsame\r\n\r\n");
  BOOST_TEST(succeed("predict net.cfg x.npy --backend cpu").find("same (") != std::string::npos);
}

BOOST_AUTO_TEST_CASE(rare_activations_follow_their_formulas) {
  const auto piecewise = [](double low, double high, const std::array<Formula, 3>& parts) {
    return [=](double x) { return parts[(x < low ? 0 : 1) + (x > high ? 1 : 0)](x); };
  };
  const auto line = [](double slope, double offset) { return [=](double x) { return slope * x + offset; }; };
  const std::map<std::string, Formula> formulas = {
      {"elu", [](double x) { return x < 0 ? std::expm1(x) : x; }},
      {"selu", [](double x) { return 1.0507 * (x < 0 ? 1.6732 * std::expm1(x) : x); }},
      {"loggy", [](double x) { return std::tanh(x / 2); }},
      {"ramp", [](double x) { return x < 0 ? 0.1 * x : 1.1 * x; }},
      {"relie", [](double x) { return x < 0 ? 0.01 * x : x; }},
      {"hardtan", piecewise(-1, 1, {line(0, -1), line(1, 0), line(0, 1)})},
      {"plse", piecewise(-4, 4, {line(0.01, 0.04), line(0.125, 0.5), line(0.01, 0.96)})},
      {"lhtan", piecewise(0, 1, {line(0.001, 0), line(1, 0), line(0.001, 0.999)})},
      {"hard_mish", piecewise(-2, 0, {line(0, 0), [](double x) { return x * x / 2 + x; }, line(1, 0)})}};
  const Grid input = noise(1, 8, 8, -6, 6);
  for (const auto& [name, formula] : formulas) {
    write(name + ".cfg", fmt::format("[net]\nwidth=8\nheight=8\nchannels=1\n[conv]\nactivation={}", name));
    write(name + ".weights", wide_header + bytes_of<float>({0, 1}));
    check(name + ".cfg", input, {input.then(formula)});
  }
}

BOOST_AUTO_TEST_CASE(weights_must_have_exactly_the_right_length) {
  Weights weights;
  run_detector(noise(3, 7, 10), weights);
  write("net.weights", wide_header + weights.bytes.substr(0, 1300));
  expect_failure(inspect("net.cfg", detector), 3,
                 {"net.weights", "cut short", "layer 1 [convolutional] (line 15)"});
  write("net.weights", wide_header + weights.bytes + "1234");
  expect_failure(inspect("net.cfg", detector), 3, {"net.weights", "4 bytes are left over"});
  write("net.weights", "");
  expect_failure(inspect("net.cfg", detector), 3, {"net.weights", "the header"});

  write("alone.cfg", detector);
  succeed("bench alone.cfg --train --batch 2 --steps 1 --warmup 0 --backend cpu --threads 1");
  expect_failure(lamina("predict alone.cfg x.png"), 2, {"no weights"});
}

BOOST_AUTO_TEST_CASE(all_that_is_unsupported_or_wrong_is_named_with_its_line) {
  const auto refuses = [&](const std::string& sections, const std::vector<std::string>& phrases) {
    expect_failure(inspect("bad.cfg", fmt::format("[net]\nwidth=8\nheight=8\nchannels=3\n{}", sections)), 3,
                   phrases);
  };
  refuses("[conv]\nxnor=1\nbinary=0\nactivation=stair\n[reorg]\nstride=2\n[maxpool]\nantialiasing=1",
          {"bad.cfg", "line 6: xnor=1 in [convolutional]\n  line 8: activation=stair",
           "line 9: [reorg]\n  line 12: anti"});
  refuses("[conv]\nfilters=many", {"bad.cfg:6:1", "whole number"});
  refuses("[conv]\nfilters", {"bad.cfg:6:1", "key=value"});
  refuses("[conv]\nsize=9", {"bad.cfg:5:1", "larger than its input"});
  refuses("[conv]\ngroups=2", {"2 groups must divide"});
  refuses("[conv]\nfilters=16000000\n[upsample]\nstride=1000", {"layer 1 [upsample]", "too large"});
  refuses("[conv]\n[route]\nlayers=-2", {"-2 is no earlier layer"});
  refuses("[conv]\n[maxpool]\nstride=2\n[route]\nlayers=0,1", {"cannot join maps of 8x8x1 and 4x4x1"});
  refuses("[conv]\nfilters=7\n[yolo]\nanchors=1,1\nclasses=3", {"need filters=8"});
  refuses("[conv]\nfilters=6\nactivation=linear\n[yolo]\nanchors=1,1\nclasses=1\nnew_coords=1",
          {"activation=logistic"});
  refuses("", {"no layers"});
  expect_failure(inspect("bad.cfg", "[metadata]\nname=other"), 3, {"bad.cfg:1:1", "must start with [net]"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(beatmup, Files)

BOOST_AUTO_TEST_CASE(a_classifier_computes_its_probabilities) {
  const Grid input = noise(3, 10, 11, 0, 1);
  Chunks chunks;
  const Grid probabilities = chunks.run(input);
  write("net.chunks", chunk("", listing) + chunks.file + chunk("labels", "one\r\ntwo\r\nthree\r\n"));
  check("net.chunks", input, {probabilities});
  const std::string shown = fmt::format("two ({:.1f}%)", 100 * probabilities.values[1]);
  BOOST_TEST(succeed("predict net.chunks x.npy --backend cpu").find(shown) != std::string::npos);
}

BOOST_AUTO_TEST_CASE(damaged_files_are_refused) {
  Chunks chunks;
  chunks.run(noise(3, 10, 11));
  const auto refuses = [&](const std::string& file, const std::string& phrase) {
    expect_failure(inspect("bad.chunks", file), 3, {"bad.chunks", phrase});
  };
  const auto changed = [&](const char* from, const char* to) {
    return chunk("", boost::replace_first_copy(std::string(listing), from, to)) + chunks.file;
  };
  refuses(chunks.file, "no chunk with an empty id");
  refuses(chunk("", listing), "no chunk \"a/w\"");
  refuses(chunk("", listing) + chunks.file.substr(0, 100), "cut short");
  refuses("\xFF\xFF\xFF\xFF", "cut short");
  refuses(changed("kernel_size: 3", "kernel_size: 5"), "chunk \"a/w\" has 2592 bytes");
  refuses(changed("_type: dense", "_type: lstm"), "lstm");
  refuses(changed("groups: 3", "dilation: 2, groups: 3"), "dilation");
  refuses(changed("from: b,", "from: dense,"), "no operation \"dense\" comes before \"c\"");
  refuses(changed("shuffle: 2", "shuffle: 4"), "does not divide 24 channels");
  refuses(changed("ops:", " - {from: a, to: max, to_input: 1}\nops:"), "has an input 1");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
