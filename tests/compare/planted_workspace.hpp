#pragma once

#include <nlohmann/json.hpp>

#include "cli/workspace.hpp"
#include "support/support.hpp"

namespace lamina::test {

using Json = nlohmann::json;

[[nodiscard]] inline bool mentions(const std::string& text, const std::string& phrase) {
  return text.find(phrase) != std::string::npos;
}

/// For BOOST_TEST's `precondition`.
inline boost::test_tools::assertion_result has_opencl(boost::unit_test::test_unit_id /*unit*/) {
  try {
    std::ignore = engine_on("opencl");
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// A workspace with `three.yaml`, of whose three convolutions only the second is padded, and only the third
/// has a stride.
class PlantedWorkspace : public Workspace {
 public:
  PlantedWorkspace() {
    write("three.yaml", R"(model:
  input: [3, 12, 12]
  layers:
    - {type: conv, name: first, channels: 8, kernel: 3}
    - relu
    - {type: conv, name: second, channels: 8, kernel: 3, padding: same}
    - relu
    - {type: conv, name: third, channels: 8, kernel: 2, stride: 2}
    - global_avg_pool
    - flatten
    - {type: dense, name: head, units: 5}
)");
  }

  /// Runs a command of the shell, for which the planted plugin has this fault.
  [[nodiscard]] Outcome with_fault(const std::string& fault, const std::string& command) {
    return shell("export PLANTED_FAULT=" + fault + "\n" + command);
  }

  /// Runs the program with that plugin.
  [[nodiscard]] Outcome planted(const std::string& fault, const std::string& arguments) {
    return with_fault(fault, "'" LAMINA_PROGRAM "' " + arguments + " --plugin '" LAMINA_PLANTED_PLUGIN "'");
  }

  /// The same with `--json`. The test ends unless it gives this status.
  [[nodiscard]] Json report(const std::string& fault, const std::string& arguments, int status) {
    const Outcome outcome = planted(fault, arguments + " --json");
    BOOST_TEST_REQUIRE(outcome.status == status, arguments << ": " << outcome.out << outcome.err);
    return Json::parse(outcome.out);
  }
};

}  // namespace lamina::test
