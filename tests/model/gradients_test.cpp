#include <algorithm>

#include <lamina/loss.hpp>

#include "model/helpers.hpp"
#include "support/support.hpp"

namespace lamina::test {
namespace {

/// Distinct values in [-1, 1], in a seeded order. They keep away from each other and from zero, so that
/// a small step crosses no kink of a maximum.
HostTensor separated_values(const Shape& shape) {
  const HostTensor noise = random_tensor(shape, 1);
  HostTensor tensor = HostTensor::zeros(shape);
  const Index half = ceil_div(tensor.size(), 2);
  for (Index i = 0; i < tensor.size(); ++i) {
    const auto rank = std::ranges::count_if(noise.values(), [&](float other) { return other < noise.at(i); });
    tensor.set(i, (static_cast<double>(rank - half) + 0.5) / static_cast<double>(half));
  }
  return tensor;
}

/// Compares the gradients for the graph's input and for `parameters` with central differences.
void check_gradients(Graph graph, const Value& objective, Feeds feeds,
                     const std::vector<Parameter>& parameters) {
  constexpr double step = 1.0 / 256;
  Engine engine = engine_on("reference");
  Feeds states;
  std::vector<std::string> names = {input_name};
  std::vector<Value> wanted = {graph.inputs.front().value};
  for (const Parameter& parameter : parameters) {
    states[parameter.name] =
        random_tensor(parameter.value.shape, hash_name(parameter.name), parameter.trainable ? -1 : 0.5);
    if (!parameter.trainable) continue;
    names.push_back(parameter.name);
    wanted.push_back(parameter.value);
  }
  const auto run = [&](Plan& plan) {
    for (const auto& [name, contents] : states) engine.set_state(name, contents);
    plan.run(feeds);
    return plan.output("objective").at(0);
  };

  graph.output("objective", objective);
  const auto forward = engine.compile(graph);
  const std::vector<Value> derivatives = gradients(graph, objective, wanted);
  for (std::size_t i = 0; i < names.size(); ++i) graph.output("d " + names[i], derivatives[i]);
  const auto backward = engine.compile(graph);
  run(*backward);

  for (const std::string& name : names) {
    HostTensor& tensor = name == input_name ? feeds.at(name) : states.at(name);
    HostTensor differences = HostTensor::zeros(tensor.shape);
    for (Index i = 0; i < tensor.size(); ++i) {
      const double original = tensor.at(i);
      tensor.set(i, original + step);
      const double above = run(*forward);
      tensor.set(i, original - step);
      differences.set(i, (above - run(*forward)) / (2 * step));
      tensor.set(i, original);
    }
    // Tensors are stored in fp32, so a difference over this step is good to about 1e-4.
    BOOST_TEST_INFO("the gradient for " << name);
    BOOST_TEST(relative_error(backward->output("d " + name), differences) < 1e-3);
  }
}

struct LayerCase {
  std::string layers;
  Shape batch = {2, 2, 5, 4};
  Mode mode = Mode::training;
};

const std::vector<LayerCase> layer_cases = {
    {"relu"},
    {"{type: conv, channels: 2, kernel: 1}, relu6", {1, 2, 3}},
    {"{type: leaky_relu, slope: 0.2}"},
    {"prelu"},
    {"{type: prelu, per_channel: true}"},
    {"{type: clip, min: -0.5, max: 0.25}"},
    {"{type: clip, max: 0.25}"},
    {"gelu"},
    {"{type: gelu, approximate: tanh}"},
    {"mish"},
    {"hard_sigmoid"},
    {"hard_swish"},
    {"{type: conv_transpose, channels: 4, kernel: 3, stride: 2, padding: 1, output_padding: [1, 0], groups: "
     "2}"},
    {"{type: group_norm, groups: 2}", {2, 4, 3}},
    {"{type: group_norm, groups: 2}", {2, 8}},
    {"instance_norm"},
    {"{type: local_response_norm, size: 2, alpha: 1}", {2, 5, 3}},
    {"{type: adaptive_avg_pool, size: [2, 3]}"},
    {"{type: adaptive_max_pool, size: 3}"},
    {"global_max_pool"},
    {"global_avg_pool, {type: multiply, from: [input, 0]}"},
    {"{type: slice, axis: 2, start: -4, step: 2}"},
    {"{type: pad, padding: [1, 0, 2, 3], value: 1}"},
    {"{type: pad, padding: 2, mode: reflect}"},
    {"{type: pad, padding: [0, 5], mode: replicate}"},
    {"{type: reshape, shape: [-1, 8]}"},
    {"{type: transpose, order: [0, 3, 1, 2]}"},
    {"{type: channel_shuffle, groups: 2}", {2, 6, 3}},
    {"silu"},
    {"tanh"},
    {"sigmoid"},
    {"softmax", {3, 5}},
    {"{type: softmax, axis: -1}"},
    {"{type: conv, channels: 3, kernel: 3, padding: same}"},
    {"{type: conv, channels: 4, kernel: [3, 2], stride: 2, groups: 2, padding: [1, 0, 0, 2], bias: false}"},
    {"{type: conv, channels: 2, kernel: 3, dilation: 2, padding: 1}", {2, 3, 9}},
    {"{type: conv, channels: 2, kernel: 2, padding: valid}", {1, 2, 3, 3, 3}},
    {"{type: dense, units: 4}, {type: dense, units: 4, share: 0}", {3, 4}},
    {"batch_norm"},
    {"batch_norm", {5, 3}},
    {"batch_norm", {2, 3, 4}, Mode::inference},
    {"batch_norm, tanh, {type: batch_norm, share: 0}"},
    {"{type: dropout, rate: 0.3}"},
    {"{type: max_pool, kernel: 3, stride: 2, padding: 1}"},
    {"{type: avg_pool, kernel: 2, ceil_mode: true}"},
    {"{type: avg_pool, kernel: 3, stride: 1, padding: 1, count_include_pad: false}"},
    {"global_avg_pool"},
    {"flatten"},
    {"tanh, {type: add, from: [0, input, input], scale: 0.1}"},
    {"tanh, {type: concat, from: [0, input]}"},
    {"upsample"},
    {"{type: upsample, scale: [3, 2], mode: bilinear}"},
    {"pixel_shuffle", {2, 8, 2, 2}},
    {"identity"},
    {"log_softmax", {3, 5}},
    {"{type: layer_norm, last_axes: 2}"},
    {"{type: dense, units: 3, last_axis: true}"},
    {"{type: slice, axis: 3, step: -2}"},
    {"{type: pad, axes: [1], padding: [3, 1], mode: circular}"},
    {"{type: view, shape: ['size(input, 0) * 2', -1]}"},
    {"{type: expand, shape: [3, 1, 1, 1, 1]}"},
    {"{type: cast, to: f16}", {2, 4}},
    {"{type: reduce, op: product, axes: [2], keep: false}"},
    {"{type: reduce, op: min, axes: [1, -1]}"},
    {"{type: resize, size: [7, 3], mode: linear, coordinates: align_corners}"},
    {"{type: resize, scale: 0.6, mode: cubic, antialias: true}"},
    {"{type: tensor, shape: [4, 3], from: []}, {type: matmul, from: [input, 0]}"},
    {"{type: constant, value: [3, 0, 3], from: []}, {type: gather, axis: 3, from: [input, 0]}"},
    {"{type: range, start: 1, stop: 5, from: []}, {type: formula, value: 'pow(a + 2, b / 3)', from: [input, "
     "0]}"},
};

}  // namespace

BOOST_AUTO_TEST_SUITE(finite_differences)

BOOST_AUTO_TEST_CASE(every_layer) {
  std::set<std::string> covered;
  for (const LayerCase& item : layer_cases) {
    BOOST_TEST_CONTEXT(item.layers << " on " << shape_text(item.batch)) {
      Network network = network_of(item.layers, item.batch, item.mode);
      for (const LayerSummary& layer : network.layers) covered.insert(layer.type);
      const Value& y = network.outputs.front().value;
      const Value objective = sum_all(network.graph, y * network.graph.constant(random_tensor(y.shape, 2)));
      const Feeds feeds = {{input_name, separated_values(item.batch)},
                           {random_key_name, HostTensor::filled({}, 3, DType::u32)}};
      check_gradients(network.graph, objective, feeds, network.parameters);
    }
  }
  BOOST_TEST(covered == layer_registry().layers.names(), boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(every_loss) {
  std::vector<std::string> losses = layer_registry().losses.names();
  losses.emplace_back("{type: cross_entropy, label_smoothing: 0.2, class_weights: [1, 0.5, 3]}");
  for (const std::string& name : losses) {
    for (const Shape& shape : {Shape{4, 3}, Shape{2, 3, 2}}) {
      BOOST_TEST_CONTEXT(name << " on " << shape_text(shape)) {
        const auto loss = Options(yaml(name)).make(layer_registry().losses);
        const TargetType type = loss->target_type(shape);
        Graph graph;
        Value prediction = graph.input(input_name, shape);
        if (name == "binary_cross_entropy") prediction = map(graph, sigmoid(prediction));
        const Value target = graph.constant(random_tensor(type.shape, 2, 0, 3, type.dtype));
        const Value objective = map(graph, loss->emit(graph, prediction, target) * 3);
        check_gradients(graph, objective, {{input_name, separated_values(shape)}}, {});
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
