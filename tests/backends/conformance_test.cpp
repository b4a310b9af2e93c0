#include "verify/conformance.hpp"

#include <set>

#include <fmt/core.h>

#include "support/support.hpp"
#include "verify/cases.hpp"

namespace lamina::test {
namespace {

using verify::CaseTable;
using verify::Trial;

void require_conformance(const std::string& backend, int threads = 0) {
  Engine subject = engine_on(backend, threads);
  Engine reference = engine_on("reference");
  const ConformanceReport report = check_conformance(subject, reference);
  for (const CaseResult& result : report.cases) {
    BOOST_TEST((result.verdict == Verdict::passed),
               backend << ", " << threads << " threads: " << result.name << ": " << result.reason);
  }
  BOOST_TEST(report.count(Verdict::passed) >= 400);
}

std::vector<std::string> case_names(std::uint64_t seed, bool long_set) {
  const CaseTable table(seed, long_set);
  std::vector<std::string> names;
  for (const auto& entry : table.cases()) names.push_back(entry.first);
  return names;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(conformance)

BOOST_AUTO_TEST_CASE(the_reference_and_each_instruction_set_of_the_cpu) {
  require_conformance("reference");
  const std::size_t devices = plugin_registry().backends.find("cpu")->list().size();
  BOOST_TEST(devices > 0U);
  for (std::size_t index = 0; index < devices; ++index) require_conformance(fmt::format("cpu:{}", index));
}

BOOST_AUTO_TEST_CASE(the_cpu_on_one_and_three_threads) {
  for (const int threads : {1, 3}) require_conformance("cpu:0", threads);
}

BOOST_AUTO_TEST_CASE(the_cases_reach_every_algorithm_of_the_cpu) {
  std::set<std::string> reached;
  const CaseTable table(0, false);
  for (const auto& [name, build] : table.cases()) {
    Engine own = engine_on("cpu", 2);
    Trial trial(name, 0);
    build(trial);
    const auto plan = own.compile(trial.graph);
    for (const StepReport& step : plan->steps()) {
      reached.insert(std::string(op_name(step.node)).append(": ").append(step.variant));
    }
  }
  const auto require_reached = [&](const std::vector<std::string>& ops,
                                   const std::vector<std::string>& variants) {
    for (const std::string& op : ops) {
      for (const std::string& variant : variants) {
        BOOST_TEST(reached.contains(std::string(op).append(": ").append(variant)),
                   op << " never runs as " << variant);
      }
    }
  };
  require_reached({"conv", "conv_input_grad", "conv_weight_grad", "fused"}, {"winograd F(4,3)", "depthwise"});
  require_reached({"conv", "conv_input_grad", "conv_weight_grad", "fused"}, {"direct", "direct shared"});
  require_reached({"pool", "pool_grad", "resample", "resample_grad", "fused"}, {"window blend"});
  require_reached({"matmul"}, {"dot products", "panels"});
  require_reached({"chain"}, {"depthwise block", "depthwise block in slices", "direct, then pooled"});
  require_reached({"pool", "fused"}, {"window max"});
  require_reached({"pool_grad", "fused"}, {"window route"});
}

BOOST_AUTO_TEST_CASE(the_cases_hold_every_op_and_opcode) {
  std::set<std::string, std::less<>> ops;
  std::set<Opcode> opcodes;
  const CaseTable table(0, false);
  for (const auto& [name, build] : table.cases()) {
    Trial trial(name, 0);
    build(trial);
    for (const Node& node : trial.graph.nodes) {
      ops.emplace(op_name(node));
      if (const Map* map = node.as<Map>()) {
        for (const Instruction& instruction : map->program.instructions) opcodes.insert(instruction.opcode);
      }
    }
  }
  BOOST_TEST(opcodes.size() == static_cast<std::size_t>(Opcode::select) + 1);
  for (const KernelFactory& factory : plugin_registry().kernels) {
    if (factory.backend == "reference") BOOST_TEST(ops.contains(factory.op), "no case holds " << factory.op);
  }
}

BOOST_AUTO_TEST_CASE(the_seed_decides_shapes_and_data) {
  BOOST_TEST((case_names(1, false) == case_names(1, false)));
  BOOST_TEST((case_names(1, false) != case_names(2, false)));
  BOOST_TEST((Trial("case", 1).random({8}) == Trial("case", 1).random({8})));
  BOOST_TEST((Trial("case", 1).random({8}) != Trial("case", 2).random({8})));
}

BOOST_AUTO_TEST_CASE(only_the_long_set_has_layers_at_full_batch) {
  const std::string stem = "conv_weight_grad/resnet18 32x3x224x224 to 64 k7x7 s2x2 p3x3";
  BOOST_TEST(std::ranges::count(case_names(0, true), stem) == 1);
  BOOST_TEST(std::ranges::count(case_names(0, false), stem) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
