// The fragment-shader device, as `gles2`.

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <lamina/builder.hpp>

#include "cli/workspace.hpp"
#include "config/shell_word.hpp"
#include "data/image.hpp"
#include "formats/npy.hpp"
#include "gpu/helpers.hpp"
#include "verify/conformance.hpp"
#include "verify/tensors.hpp"

namespace lamina::test {
namespace {

using boost::unit_test::precondition;
using nlohmann::json;

/// No half floats, and limits at which most sums take several passes.
constexpr const char* small_device = "samplers=8,texture_side=2048,uniforms=32,fetches=32,target_bits=8";

void require_sample(const std::string& backend, const std::string& settings, const std::string& storage) {
  const Variable gpu("LAMINA_GPU", settings);
  Engine subject = engine_on(backend);
  Engine reference = engine_on("reference");
  for (const ConformanceOptions& options :
       {ConformanceOptions{.filters = {"chain/inference"}},
        ConformanceOptions{.filters = {"conv/", "matmul/", "pool/", "resample/", "map/", "reduce/", "copy/"},
                           .shard = {1, 24}}}) {
    const ConformanceReport report = check_conformance(subject, reference, options);
    for (const CaseResult& result : report.cases)
      BOOST_TEST((result.verdict != Verdict::failed), result.name << ": " << result.reason);
    BOOST_TEST(report.count(Verdict::passed) >= 4);
    if (options.shard.count == 1) BOOST_TEST(report.variants().contains("fused: " + storage));
  }
}

Index passes_of(const Plan& plan) {
  Index passes = 0;
  for (const StepReport& step : plan.steps()) passes += step.drawn.passes;
  return passes;
}

/// Two convolutions of 16 channels, with something between them.
Index passes_around(Value (*between)(Graph&, const Value&)) {
  Graph graph;
  const Conv pointwise{square_window(2, 1)};
  const Value middle = between(
      graph, conv(graph, graph.input("x", {1, 4, 6, 6}), graph.state("first", {16, 4, 1, 1}), pointwise));
  graph.output("y", conv(graph, middle, graph.state("second", {4, middle.shape[1], 1, 1}), pointwise));
  Engine engine = engine_on("gles2");
  return passes_of(*engine.compile(graph));
}

}  // namespace

BOOST_AUTO_TEST_CASE(half_floats, *precondition(has_device("gles2"))) {
  require_sample("gles2@fp16", "texture_side=256", "half float");
}

BOOST_AUTO_TEST_CASE(small_limits, *precondition(has_device("gles2"))) {
  require_sample("gles2", small_device, "8-bit");
}

BOOST_AUTO_TEST_CASE(free_moves, *precondition(has_device("gles2"))) {
  const Index plain = passes_around([](Graph&, const Value& x) { return x; });
  BOOST_TEST(passes_around([](Graph& graph, const Value& x) { return slice(graph, x, 1, 4, 8); }) == plain);
  BOOST_TEST(passes_around([](Graph& graph, const Value& x) { return concat(graph, {x, x}, 1); }) == plain);
  BOOST_TEST(passes_around([](Graph& graph, const Value& x) {
               const Value blocks = reshape(graph, x, {1, 2, 2, x.size() / 4});
               return reshape(graph, transpose(graph, blocks, {0, 2, 1, 3}), x.shape);
             }) == plain);
  BOOST_TEST(passes_around([](Graph& graph, const Value& x) { return slice(graph, x, 1, 3, 8); }) > plain);
}

BOOST_AUTO_TEST_CASE(sampling, *precondition(has_device("gles2"))) {
  Workspace folder;
  write_image(folder.path() / "noise.png", to_image(random_tensor({3, 37, 50}, 1, 0, 256, DType::u8)));
  folder.write("look.yaml",
               "model: {input: [3, 20, 24], layers: [{type: conv, channels: 2, kernel: 1}, flatten]}\n"
               "task: regress\n"
               "data: {normalize: {mean: [0.2, 0.4, 0.5], std: [0.5, 0.25, 1]}, resize: {filter: plain}}");
  folder.succeed("export look.yaml look.safetensors");
  for (const char* options :
       {"--fit stretch", "--fit crop --rotate 90", "--fit letterbox --rotate 180 --channel-order bgr",
        "--fit letterbox --rotate 270 --region 3,2,41,30",
        "--fit none --rotate 90 data.resize.filter=nearest",
        "--fit stretch --rotate 180 data.resize.filter=nearest"}) {
    const auto output = [&](const char* backend) {
      const std::string command =
          fmt::format("predict look.safetensors noise.png {} --backend {} --json", options, backend);
      const std::vector<float> values = json::parse(folder.succeed(command))["values"];
      return HostTensor::from({std::ssize(values)}, values);
    };
    const HostTensor from_host = output("cpu");
    for (const char* backend : {"gles2 --sample-on-device", "gles2@fixed --sample-on-device"})
      BOOST_TEST(relative_error(output(backend), from_host) < byte_storage_tolerance,
                 options << " on " << backend);
  }
  expect_failure(
      folder.lamina("predict look.safetensors noise.png --sample-on-device data.resize.filter=bicubic"), 2,
      {"antialiases"});
}

BOOST_AUTO_TEST_CASE(extreme_ranges, *precondition(has_device("gles2"))) {
  Workspace folder;
  folder.write("edge.yaml",
               "task: regress\nmodel: {input: [4, 6, 6], layers: [{type: conv, name: first, channels: 4, "
               "kernel: 1, bias: false}, "
               "relu6, {type: conv, channels: 4, kernel: 3, bias: false}, flatten]}");
  // Faint values would vanish in the 8 bits that their bounds allow, and huge ones would overflow a half.
  for (const auto& [peak, backend, middle] :
       {std::tuple(1e-3, "gles2@fixed", "relu6"),
        {1, "gles2@fp16", "'{type: add, from: [first, first], scale: 1e6}'"}}) {
    write_npy(folder.path() / "x.npy", random_tensor({1, 4, 6, 6}, 1, -peak, peak));
    folder.succeed(fmt::format("export edge.yaml edge.safetensors model.layers.1={}", middle));
    folder.succeed("calibrate edge.safetensors x.npy --backend cpu --out ranged.safetensors");
    folder.succeed("predict ranged.safetensors x.npy --backend cpu --out exact");
    folder.succeed(fmt::format("predict ranged.safetensors x.npy --backend {} --out drawn", backend));
    BOOST_TEST(relative_error(read_npy(folder.path() / "drawn/output_0.npy"),
                              read_npy(folder.path() / "exact/output_0.npy")) < 4e-3,
               backend);
  }
}

BOOST_AUTO_TEST_CASE(calibration, *precondition(has_device("gles2"))) {
  const Variable version("MESA_GLES_VERSION_OVERRIDE", "2.0");
  const Variable gpu("LAMINA_GPU", small_device);
  Workspace folder;
  // Other drivers than Mesa's ignore the variable.
  if (const std::string devices = folder.succeed("plugins"); devices.find("ES 2.0 Mesa") != std::string::npos)
    expect_failure(folder.lamina("train net.yaml --backend gles"), 4, {"inference only"});
  expect_failure(folder.lamina("train net.yaml --backend gles2"), 4, {"inference only"});
  folder.succeed("train net.yaml --backend cpu --threads 1 --out run");
  write_npy(folder.path() / "samples.npy", random_tensor({4, 1, 8, 8}, 1, -1.2, 2.8));
  write_npy(folder.path() / "x.npy", random_tensor({5, 1, 8, 8}, 2, -1.2, 2.8));
  expect_failure(folder.lamina("predict run/best.safetensors x.npy --backend gles2"), 4,
                 {"lamina calibrate run/best.safetensors IMAGES... --out"});
  BOOST_TEST(shell_word("it's\nb") == R"($'it\x27s\x0ab')");
  expect_failure(folder.lamina("calibrate run/best.safetensors samples.npy"), 2, {"--out"});
  expect_failure(folder.lamina("calibrate run/best.safetensors samples.npy --out run/best.safetensors"), 2,
                 {"is read from this file"});

  folder.succeed("calibrate run/best.safetensors samples.npy --backend cpu --out first.safetensors");
  folder.succeed("export first.safetensors fixed.safetensors");
  for (const char* backend : {"cpu", "gles2"})
    folder.succeed(fmt::format("predict fixed.safetensors x.npy --backend {0} --out {0}", backend));
  BOOST_TEST(relative_error(read_npy(folder.path() / "gles2/output_0.npy"),
                            read_npy(folder.path() / "cpu/output_0.npy")) < 1e-3);
  // Ranges belong to the weights that they were measured with.
  expect_failure(
      folder.lamina("predict fixed.safetensors x.npy --backend gles2 --weights run/best.safetensors"), 4,
      {"lamina calibrate fixed.safetensors --weights"});
  // And to the scale of the input, also through an export.
  expect_failure(folder.lamina("predict fixed.safetensors x.npy --backend gles2 --std 0.01"), 4,
                 {"lamina calibrate"});
  folder.succeed("export fixed.safetensors rescaled.safetensors data.normalize.std=0.01");
  expect_failure(folder.lamina("predict rescaled.safetensors x.npy --backend gles2"), 4,
                 {"lamina calibrate"});
  expect_failure(folder.lamina("calibrate fixed.safetensors x.npy --backend gles2 --out again.safetensors"),
                 4, {"measured in fp32"});
  write_npy(folder.path() / "loud.npy", random_tensor({1, 1, 8, 8}, 2, -100, 100));
  expect_failure(folder.lamina("compare fixed.safetensors loud.npy --backends gles2"), 5,
                 {"layer \"conv\"", "overflow"});

  const json plan = json::parse(folder.succeed("inspect fixed.safetensors --backend gles2 --json"));
  for (const char* figure : {"passes", "texel_fetches", "texture_bytes"})
    BOOST_TEST(plan[figure] > 0, figure);
  const auto is_fixed = [](const json& step) { return step["variant"] == "16-bit fixed"; };
  BOOST_TEST(std::ranges::any_of(plan["steps"].get<std::vector<json>>(), is_fixed));
}

}  // namespace lamina::test
