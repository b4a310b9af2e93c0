// Writes small Beatmup files, and runs them.

#include <boost/algorithm/string/replace.hpp>

#include "detect/plain_loops.hpp"

namespace lamina::test::loops {
namespace {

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

}  // namespace lamina::test::loops
