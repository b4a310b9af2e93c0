#include <fstream>
#include <iterator>

#include <fmt/core.h>

#include "support/support.hpp"
#include "verify/conformance.hpp"
#include "verify/trial.hpp"

namespace lamina::test {
namespace {

using boost::unit_test::precondition;

/// Asks the kernel, so that a plugin that wrongly refuses bf16 fails and is not skipped.
bool processor_has_bf16(boost::unit_test::test_unit_id /*test*/ = {}) {
  std::ifstream facts("/proc/cpuinfo");
  const std::istream_iterator<std::string> end;
  return std::find(std::istream_iterator<std::string>(facts), end, "avx512_bf16") != end;
}

/// Its activations are large enough to be stored in bf16. They are read in place, staged, and added in
/// registers.
void add_large_block(verify::Trial& t) {
  const Value x = t.input({1, 2, 250, 250});
  std::vector<Value> weights;
  const auto layer = [&](const Value& input, Index filters, Index kernel, Index stride) {
    weights.push_back(t.state({filters, input.shape[1], kernel, kernel}, {-0.4, 0.4}));
    return conv(t.graph, input, weights.back(), {square_window(2, kernel, stride, kernel / 2)});
  };
  const Value stem = layer(x, 18, 1, 1);
  const Value block = map(t.graph, layer(stem, 18, 1, 1) + stem);
  t.check_with_gradients(layer(map(t.graph, tanh(block)), 4, 2, 2), weights);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_cpu_conforms_in_bf16, *precondition(processor_has_bf16)) {
  Engine subject = engine_on("cpu@bf16", 2);
  Engine reference = engine_on("reference");
  const ConformanceReport report = check_conformance(
      subject, reference, {.filters = {"conv", "chain/"}, .extra = {{"chain/large block", add_large_block}}});
  for (const CaseResult& result : report.cases)
    BOOST_TEST((result.verdict == Verdict::passed), result.name << ": " << result.reason);
  const std::map<std::string, int> reached = report.variants();
  for (const char* op : {"conv", "conv_input_grad", "conv_weight_grad", "fused"}) {
    for (const char* variant : {"direct bf16", "direct bf16 shared"})
      BOOST_TEST(reached.contains(fmt::format("{}: {}", op, variant)), op << " never runs as " << variant);
  }
}

BOOST_AUTO_TEST_CASE(large_activations_are_stored_in_bf16, *precondition(processor_has_bf16)) {
  const auto encoded_outputs = [](const std::string& backend) {
    Engine engine = engine_on(backend);
    verify::Trial trial("large block", 0);
    add_large_block(trial);
    const auto plan = engine.compile(trial.graph);
    return std::ranges::count_if(plan->steps(), [](const StepReport& step) {
      return step.node.outputs[0].layout.encoding == Encoding::bf16;
    });
  };
  BOOST_TEST(encoded_outputs("cpu@bf16") >= 3);
  BOOST_TEST(encoded_outputs("cpu") == 0);
}

BOOST_AUTO_TEST_CASE(a_device_without_bf16_says_so) {
  const std::size_t devices = plugin_registry().backends.find("cpu")->list().size();
  for (std::size_t index = processor_has_bf16() ? 1 : 0; index < devices; ++index) {
    BOOST_CHECK_EXCEPTION(
        std::ignore = engine_on(fmt::format("cpu:{}@bf16", index)), Error, [](const Error& error) {
          return std::string_view(error.what()).find("needs AVX-512 BF16") != std::string_view::npos;
        });
  }
}

}  // namespace lamina::test
