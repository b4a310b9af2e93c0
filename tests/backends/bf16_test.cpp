#include <fstream>
#include <iterator>

#include <fmt/core.h>

#include "support/support.hpp"
#include "verify/conformance.hpp"

namespace lamina::test {
namespace {

using boost::unit_test::precondition;

/// Asks the kernel, so that a plugin that wrongly refuses bf16 fails and is not skipped.
bool processor_has_bf16(boost::unit_test::test_unit_id /*test*/ = {}) {
  std::ifstream facts("/proc/cpuinfo");
  const std::istream_iterator<std::string> end;
  return std::find(std::istream_iterator<std::string>(facts), end, "avx512_bf16") != end;
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_cpu_conforms_in_bf16, *precondition(processor_has_bf16)) {
  Engine subject = engine_on("cpu@bf16", 2);
  Engine reference = engine_on("reference");
  const ConformanceReport report = check_conformance(subject, reference, {.filters = {"conv", "chain/"}});
  for (const CaseResult& result : report.cases)
    BOOST_TEST((result.verdict == Verdict::passed), result.name << ": " << result.reason);
  const std::map<std::string, int> reached = report.variants();
  for (const char* op : {"conv", "conv_input_grad", "conv_weight_grad", "fused"}) {
    for (const char* variant : {"direct bf16", "direct bf16 shared"})
      BOOST_TEST(reached.contains(fmt::format("{}: {}", op, variant)), op << " never runs as " << variant);
  }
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
