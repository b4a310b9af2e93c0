// Writes small Darknet files, and runs them.

#include <boost/algorithm/string/replace.hpp>

#include "detect/plain_loops.hpp"

namespace lamina::test::loops {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double leaky(double x) { return x > 0 ? x : 0.1 * x; }

const std::string wide_header = bytes_of<std::int32_t>({0, 2, 5, 123, 0});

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

}  // namespace lamina::test::loops
