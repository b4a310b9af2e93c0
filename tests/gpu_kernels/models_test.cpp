// Whole networks on the GPU backends, against the CPU.

#include <fmt/format.h>

#include "cli/workspace.hpp"
#include "core/plans.hpp"
#include "core/random_network.hpp"
#include "formats/model_file.hpp"
#include "formats/npy.hpp"
#include "gpu/helpers.hpp"
#include "train/builtins.hpp"

namespace lamina::test {
namespace {

using boost::unit_test::precondition;

/// A backend that is listed alone runs every node, or fails.
void require_training_like_the_cpu(const std::string& backend) {
  Workspace folder;
  folder.write("images", idx_bytes(random_tensor({40, 28, 28}, 1, 0, 256, DType::u8)));
  folder.write("labels", idx_bytes(random_tensor({40}, 2, 0, 10, DType::u8)));
  folder.write("smooth.yaml", "include: " LAMINA_SOURCE_DIR R"(/bench/smooth.yaml
data:
  train: {type: idx, images: images, labels: labels}
  val: {type: idx, images: images, labels: labels}
train: {steps: 10, batch: 4, optimizer: {type: sgd, lr: 0.05}}
)");
  write_npy(folder / "x.npy", random_tensor({4, 1, 28, 28}, 3, 0, 1));
  for (const std::string& device : {backend, std::string("cpu")}) {
    folder.succeed(fmt::format("train smooth.yaml --backend {0} --out {0}", device));
    folder.succeed(
        fmt::format("predict {}/last.safetensors x.npy --backend {} --out on-{}", backend, device, device));
  }

  const NamedTensors actual =
      read_model_file(folder / backend / "last.safetensors", builtin_registry()).tensors;
  const NamedTensors expected = read_model_file(folder / "cpu/last.safetensors", builtin_registry()).tensors;
  BOOST_TEST(expected.size() == 24U);
  for (const auto& [name, tensor] : expected)
    BOOST_TEST(relative_error(actual.at(name), tensor) < 1e-4, name);
  BOOST_TEST(relative_error(read_npy(folder / fmt::format("on-{}/output_0.npy", backend)),
                            read_npy(folder / "on-cpu/output_0.npy")) < 2e-5);
}

void require_random_graphs(const std::string& backend, std::uint64_t first_seed) {
  for (std::uint64_t seed = first_seed; seed < first_seed + 4; ++seed) {
    BOOST_TEST_CONTEXT("seed " << seed) {
      Engine engine = engine_on(backend);
      run_like_reference(RandomNetwork(seed).build(), engine);
    }
  }
}

/// The neck of YOLOv3-tiny: a deep map is narrowed, doubled in size and joined to an earlier one.
Graph upsample_and_concat() {
  Graph graph;
  const auto layer = [&](const Value& x, Index filters, Index kernel) {
    const std::string name = std::to_string(graph.states.size());
    const Value weight = map(graph, graph.state(name, {filters, x.shape[1], kernel, kernel}) * 0.1);
    const Expr y = conv(graph, x, weight, {square_window(2, kernel, 1, kernel / 2)}) +
                   graph.state(name + " bias", {filters, 1, 1});
    return map(graph, max(y, y * 0.1));
  };
  const Value route = layer(graph.input("x", {1, 3, 26, 26}), 32, 3);
  const Value deep = layer(pool(graph, route, {PoolKind::max, square_window(2, 2, 2)}), 64, 3);
  const Value doubled =
      resample(graph, layer(deep, 16, 1), {Interpolation::floor, {0.5, 0.5}, {0, 0}}, {26, 26});
  graph.output("coarse", layer(deep, 255, 1));
  graph.output("fine", layer(layer(concat(graph, {doubled, route}, 1), 32, 3), 255, 1));
  return graph;
}

}  // namespace

BOOST_AUTO_TEST_CASE(opencl_trains_and_predicts_as_the_cpu_does, *precondition(has_device("opencl"))) {
  require_training_like_the_cpu("opencl");
}

BOOST_AUTO_TEST_CASE(gles_trains_and_predicts_as_the_cpu_does, *precondition(has_device("gles"))) {
  require_training_like_the_cpu("gles");
}

BOOST_AUTO_TEST_CASE(a_resumed_run_has_its_timed_choices_from_the_checkpoint,
                     *precondition(has_device("opencl"))) {
  Workspace folder;
  const Variable tuned("LAMINA_GPU", "tune=all");
  const auto timings_to_epoch = [&](const std::string& epoch) {
    const Variable empty_cache("LAMINA_CACHE", folder / epoch);
    folder.succeed(
        "train net.yaml --backend opencl --out run --resume train.batch=25 'model.layers=[flatten, {type: "
        "dense, units: 3}]' train.epochs=" +
        epoch);
    return std::ranges::count_if(files_in(folder / epoch), [&](const auto& entry) {
      return folder.read(entry).find("tuning ") != std::string::npos;
    });
  };
  BOOST_TEST(timings_to_epoch("1") > 0);
  BOOST_TEST(timings_to_epoch("2") == 0);
}

BOOST_AUTO_TEST_CASE(random_graphs_on_opencl, *precondition(has_device("opencl"))) {
  require_random_graphs("opencl", 0);
}

BOOST_AUTO_TEST_CASE(random_graphs_on_gles, *precondition(has_device("gles"))) {
  require_random_graphs("gles", 4);
}

BOOST_AUTO_TEST_CASE(upsample_and_concat_stay_in_images, *precondition(has_device("opencl-image"))) {
  for (const auto& [backend, tolerance] : {std::pair{"opencl-image", 2e-5}, {"opencl-image@fp16", 2e-3}}) {
    Engine engine = engine_on(backend);
    const auto plan = run_like_reference(upsample_and_concat(), engine, tolerance);
    const std::vector<StepReport> copies = working_steps(*plan, "copy");
    BOOST_TEST(copies.size() == 4U, "the input, the concatenation and the two outputs");
    for (const StepReport& step : plan->steps()) {
      if (step.hoisted || step.node.outputs[0].shape.size() < 4) continue;
      BOOST_TEST((step.node.outputs[0].layout.texture || step.node.outputs[0].shape[1] == 255),
                 op_name(step.node));
    }
  }
}

}  // namespace lamina::test
