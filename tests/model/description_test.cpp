#include <algorithm>
#include <numeric>

#include <boost/test/unit_test.hpp>
#include <fmt/format.h>

#include "formats/config_file.hpp"
#include "formats/yaml.hpp"
#include "model/helpers.hpp"

namespace lamina::test {
namespace {

using Lines = std::vector<std::string>;

/// A line for each layer: `name(inputs)`, and `=owner` if it shares.
Lines wiring(const ModelDescription& description) {
  Lines lines;
  for (const LayerDescription& layer : description.layers) {
    lines.push_back(fmt::format("{}({}){}{}", layer.name, fmt::join(layer.inputs, ","),
                                layer.share.empty() ? "" : "=", layer.share));
  }
  return lines;
}

Network shipped(const std::string& name) {
  Options config(load_config(std::filesystem::path(LAMINA_SOURCE_DIR) / "configs" / name));
  const ModelDescription description = read_description(config.section("model"), layer_registry());
  config.section("model").finish();
  return build_network(description, layer_registry(), batch_shapes(description, 1));
}

Index total(const Network& network, Index LayerSummary::* count) {
  Index sum = 0;
  for (const LayerSummary& layer : network.layers) sum += layer.*count;
  return sum;
}

constexpr const char* blocks_model = R"(
input: [2, null, 6]
params: {width: 2}
blocks:
  unit:
    params: {channels: null, stride: 1, project: false}
    layers:
      - {type: conv, name: conv, channels: $channels, kernel: 1, stride: $stride}
      - {type: max_pool, name: skip, kernel: $stride, from: input, when: $project}
      - {type: add, from: [conv, skip]}
layers:
  - {type: unit, name: a, repeat: 2, channels: $width, first: {stride: 2, project: true}}
  - {type: unit, name: b, channels: 2, share: a.1}
  - {type: relu, name: none, repeat: 0}
  - {type: concat, from: [a.0.conv, none]}
outputs: [3, a]
)";

}  // namespace

BOOST_AUTO_TEST_SUITE(description)

BOOST_AUTO_TEST_CASE(blocks_expand_to_a_flat_list_that_reads_back) {
  const Lines expected = {"a.0.conv(input)",         "a.0.skip(input)",       "a.0.2(a.0.conv,a.0.skip)",
                          "a.1.conv(a.0.2)",         "a.1.2(a.1.conv,a.0.2)", "b.conv(a.1.2)=a.1.conv",
                          "b.2(b.conv,a.1.2)=a.1.2", "3(a.0.conv,b.2)"};
  const ModelDescription written = describe(blocks_model);
  for (const ModelDescription& model : {written, describe(yaml_text(description_setting(written)))}) {
    BOOST_TEST(wiring(model) == expected, boost::test_tools::per_element());
    BOOST_TEST(model.outputs == (Lines{"3", "a.1.2"}));
    const Network network =
        build_network(model, layer_registry(), batch_shapes(model, 5, 8), {Mode::training});
    BOOST_TEST(network.outputs.at(0).value.shape == (Shape{5, 4, 4, 3}));
    BOOST_TEST(network.parameters.size() == 4U);
    BOOST_TEST(total(network, &LayerSummary::parameters) == 12);
  }
}

BOOST_AUTO_TEST_CASE(copies_share_with_one_layer_or_copy_by_copy) {
  const ModelDescription model = describe(R"(
input: [2]
layers:
  - {type: dense, name: a, units: 2, repeat: 2}
  - {type: dense, name: b, units: 2, repeat: 2, share: a}
  - {type: dense, name: c, units: 2, repeat: 2, share: b.0})");
  const Lines expected = {"a.0(input)",   "a.1(a.0)",     "b.0(a.1)=a.0",
                          "b.1(b.0)=a.1", "c.0(b.1)=a.0", "c.1(c.0)=a.0"};
  BOOST_TEST(wiring(model) == expected, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(sizes_are_named_as_layers_are) {
  const ModelDescription model = describe(R"yaml(
    input: [1, null]
    blocks:
      grow:
        params: {extra: 0}
        layers:
          - {type: pad, name: wide, padding: [0, $extra]}
          - {type: resize, size: "size(wide, -1) - (size(input, 2) - 1) * -2"}
    layers:
      - {type: upsample, name: wide}
      - {type: grow, extra: "size(wide, 2) / 2"})yaml");
  BOOST_TEST(build_network(model, layer_registry(), {{1, 1, 3}}).outputs[0].value.shape[2] == 9 + 10);
}

BOOST_AUTO_TEST_CASE(a_batch_must_fit_the_input) {
  const ModelDescription model = describe(blocks_model);
  check_error([&] { std::ignore = batch_shapes(model, 1); }, "an axis of any size");
  for (const Shape& batch : {Shape{1, 2, 4, 7}, Shape{1, 2, 4}, Shape{0, 2, 4, 6}}) {
    check_error([&] { std::ignore = build_network(model, layer_registry(), {batch}); },
                "batches of shape [N, 2, any, 6]");
  }
}

BOOST_AUTO_TEST_CASE(mistakes_in_layers_get_place_and_name) {
  const std::map<std::string, std::string> cases = {
      {"{type: conv, name: conv2, channels: 1, kernal: 3}",
       R"(net.yaml:1:49: layer "conv2": unknown option "kernal"; did you mean "kernel"?)"},
      {"{type: relu, form: input}", R"(did you mean "from"?)"},
      {"rleu", R"(net.yaml:1:10: layer "0": unknown type "rleu"; did you mean "relu"?)"},
      {"dense", R"(layer "0": missing option "units")"},
      {"{type: dense, units: 1}", R"(net.yaml:1:10: layer "0": its input is [1, 2, 4, 4]; put a flatten)"},
      {"relu, {type: max_pool, kernel: 5}", R"(net.yaml:1:16: layer "1": )"},
      {"{type: max_pool, kernel: [1, 1, 1]}", R"("kernel" has 3 values, but the input has 2 spatial axes)"},
      {"{type: max_pool, kernel: 1, padding: sane}", R"(did you mean "same"?)"},
      {"{type: conv, channels: 3, kernel: 1, groups: 2}", "2 groups must divide"},
      {"flatten, global_avg_pool", "1 to 3 spatial axes"},
      {"flatten, batch_norm", "more than one value in each channel"},
      {"{type: softmax, axis: 0}", "axis 0 is not among"},
      {"{type: tensor, shape: 1}", "tensor reads no input (from: []), but has 1"},
      {"{type: relu, from: []}", "relu reads one input, but has 0"},
      {"{type: formula, value: 'a +'}", "needs a number, an input or a function at its end"},
      {"{type: formula, value: 'sqr(a)'}", R"(did you mean "sqrt"?)"},
      {"{type: formula, value: 'a * b'}", R"(reads "b", but "from" names no such input)"},
      {"{type: view, shape: ['size(later, 0)']}", R"(unknown earlier layer "later")"},
      {"{type: view, shape: ['size(input, 4)']}", "has no axis 4"},
      {"{type: view, shape: ['size(input, 1) / 4']}", "must be a whole number"},
      {"add", "add reads two or more inputs, but has 1"},
      {"global_avg_pool, {type: add, from: [0, input]}", "cannot add inputs of the shapes"},
      {"{type: relu, from: later}, {type: relu, name: later}", R"(unknown earlier layer "later")"},
      {"{type: relu, name: a}, {type: tanh, name: a}", "the same name"},
      {"{type: relu, name: input}", "cannot have this name"},
      {"{type: relu, first: {a: 1}}", R"("first" needs "repeat")"},
      {"{type: relu, when: $x}", R"(unknown parameter "x")"},
      {"{type: relu, when: false}", "an output must come from a layer"},
      {"{type: relu, repeat: 1e12}", "expands to more than"},
      {"relu, {type: tanh, share: 0}", R"(cannot share with "0")"},
      {"flatten, {type: dense, units: 3}, {type: dense, units: 3, share: 1}", R"("1.weight" has the shape)"},
      {"flatten, {type: dense, units: 32, bias: no}, {type: dense, units: 32, share: 1}", "no bias to share"},
  };
  for (const auto& bad : cases) {
    check_error([&] { std::ignore = network_of(bad.first, {1, 2, 4, 4}); }, bad.second);
  }
}

BOOST_AUTO_TEST_CASE(mistakes_in_blocks_are_refused) {
  const std::map<std::string, std::string> cases = {
      {"a: {layers: [b]}, b: {layers: [a]}", R"(the block "a" contains itself)"},
      {"a: {layers: [{type: b, widht: 1}]}, b: {params: {width: 1}, layers: [relu]}",
       R"(did you mean "width"?)"},
      {"a: {params: {n: null}, layers: [{type: dense, units: $n}]}", R"(missing option "units")"},
      {"a: {params: {name: 1}, layers: [relu]}", "is reserved"},
      {"a: {layers: []}", "one or more layers"},
      {"a: {layers: [relu], parms: {}}", R"(did you mean "params"?)"},
  };
  for (const auto& bad : cases) {
    check_error([&] { std::ignore = describe("{input: [1], layers: [a], blocks: {" + bad.first + "}}"); },
                bad.second);
  }
}

BOOST_AUTO_TEST_CASE(a_block_hides_a_layer_type_of_its_name) {
  BOOST_TEST(describe("{input: [1], layers: [mish], blocks: {mish: {layers: [tanh]}}}").layers.at(0).type ==
             "tanh");
}

BOOST_AUTO_TEST_CASE(shipped_networks_have_their_published_sizes) {
  BOOST_TEST(total(shipped("fashion-mnist.yaml"), &LayerSummary::parameters) == 468'010);
  BOOST_TEST(total(shipped("models/resnet20.yaml"), &LayerSummary::parameters) == 272'474);
  const std::map<std::string, Index> published = {{"alexnet", 61'100'840},  {"drrn", 297'216},
                                                  {"googlenet", 6'624'904}, {"inception-v3", 23'834'568},
                                                  {"lenet", 61'706},        {"mobilenetv2", 3'504'872},
                                                  {"resnet50", 25'557'032}, {"vdsr", 665'921},
                                                  {"vgg11", 132'863'336},   {"yolov3-tiny", 8'852'366}};
  for (const auto& [name, parameters] : published) {
    BOOST_TEST(total(shipped(std::string("models/").append(name).append(".yaml")),
                     &LayerSummary::parameters) == parameters,
               name);
  }
  const Network edsr = shipped("models/edsr.yaml");
  BOOST_TEST(total(edsr, &LayerSummary::parameters) == 1'369'859);
  BOOST_TEST(edsr.outputs.at(0).value.shape == (Shape{1, 3, 96, 96}));
  const Network resnet18 = shipped("models/resnet18.yaml");
  BOOST_TEST(total(resnet18, &LayerSummary::parameters) == 11'689'512);
  BOOST_TEST(total(resnet18, &LayerSummary::multiply_adds) == 1'814'073'344);
}

BOOST_AUTO_TEST_CASE(resnet18_has_the_names_of_torchvision) {
  std::map<std::string, Shape> shapes;
  for (const Parameter& parameter : shipped("models/resnet18.yaml").parameters) {
    shapes[parameter.name] = parameter.value.shape;
  }
  BOOST_TEST(shapes.size() == 102U);
  BOOST_TEST(shapes["conv1.weight"] == (Shape{64, 3, 7, 7}));
  BOOST_TEST(shapes["bn1.running_var"] == Shape{64});
  BOOST_TEST(shapes["layer1.1.conv2.weight"] == (Shape{64, 64, 3, 3}));
  BOOST_TEST(shapes["layer2.0.downsample.0.weight"] == (Shape{128, 64, 1, 1}));
  BOOST_TEST(shapes["layer4.0.downsample.1.running_mean"] == Shape{512});
  BOOST_TEST(shapes["fc.weight"] == (Shape{1000, 512}));
}

BOOST_AUTO_TEST_CASE(initial_weights_are_uniform_and_follow_seed_and_name) {
  const Network network = network_of("{type: dense, units: 400, bias: no, repeat: 2}", {1, 400});
  const HostTensor weight = initial_value(network.parameters.at(0), 1);
  const auto values = weight.values();
  const auto count = static_cast<double>(values.size());
  constexpr double bound = 0.05;
  BOOST_TEST(double{std::ranges::min(values)} == -bound, boost::test_tools::tolerance(1e-3));
  BOOST_TEST(double{std::ranges::max(values)} == bound, boost::test_tools::tolerance(1e-3));
  BOOST_TEST(
      std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count == bound * bound / 3,
      boost::test_tools::tolerance(0.01));

  BOOST_TEST((weight == initial_value(network.parameters.at(0), 1)));
  BOOST_TEST((weight != initial_value(network.parameters.at(0), 2)));
  BOOST_TEST((weight != initial_value(network.parameters.at(0), (1ULL << 32U) + 1)));
  BOOST_TEST((weight != initial_value(network.parameters.at(1), 1)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
