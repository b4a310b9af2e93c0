#include "verify/case_file.hpp"

#include <algorithm>

#include "formats/safetensors.hpp"
#include "planted_workspace.hpp"
#include "verify/cases.hpp"

namespace lamina::test {
namespace {

constexpr const char* fixture = LAMINA_SOURCE_DIR "/tests/compare/fixtures/case-1.safetensors";

}  // namespace

BOOST_FIXTURE_TEST_SUITE(case_file, Workspace)

BOOST_AUTO_TEST_CASE(every_op_comes_back_as_it_was) {
  const verify::CaseTable table(0, false);
  std::set<std::string_view> ops;
  for (Index position = 0; const auto& [name, build] : table.cases()) {
    if (position++ % (name.starts_with("conv") ? 40 : 4) != 0) continue;
    verify::Trial trial(name, 0);
    build(trial);
    if (!trial.graph.assignments.empty()) continue;
    write_case(*this / "case.safetensors", trial);
    const verify::Fragment loaded = verify::read_case(*this / "case.safetensors");
    BOOST_TEST((loaded.graph.nodes == trial.graph.nodes), name);
    BOOST_TEST((loaded.feeds == trial.feeds), name);
    BOOST_TEST(loaded.states.size() == trial.states.size());
    for (const Node& node : loaded.graph.nodes) ops.insert(op_name(node));
  }
  BOOST_TEST(ops.size() == 14U);
}

BOOST_AUTO_TEST_CASE(a_file_of_the_first_version_replays) {
  const verify::Fragment loaded = verify::read_case(fixture);
  BOOST_TEST((loaded.graph.nodes.at(0).op == Op(Conv{square_window(2, 3, 1, 1)})));
  BOOST_TEST(std::ranges::count(loaded.graph.nodes, "map", op_name) == 2, "a bias and a ReLU");
  BOOST_TEST(mentions(succeed(std::string("check cpu --case '") + fixture + "'"), "1 passed"));
}

BOOST_AUTO_TEST_CASE(damaged_and_foreign_files_are_refused) {
  const auto expect_refusal = [&](const std::string& words) {
    expect_failure(lamina("check cpu --case bad.safetensors"), 3, {"bad.safetensors", words});
  };
  const auto change = [&](const std::function<void(Safetensors&)>& edit) {
    Safetensors contents = read_safetensors(fixture);
    edit(contents);
    write_safetensors(*this / "bad.safetensors", contents.tensors, contents.metadata);
  };
  change([](Safetensors& file) { file.tensors.begin()->second.bytes[5] ^= std::byte{1}; });
  expect_refusal("damaged");
  change([](Safetensors& file) { file.tensors.begin()->second.shape.push_back(1); });
  expect_refusal("damaged");
  change([](Safetensors& file) { file.metadata["lamina.case.graph"].pop_back(); });
  expect_refusal("damaged");
  change([](Safetensors& file) { file.metadata["lamina.case.version"] = std::to_string(2); });
  expect_refusal("upgrade Lamina");
  change([](Safetensors& file) { file.metadata.clear(); });
  expect_refusal("not a case");
  const std::string whole = read(fixture);
  write("bad.safetensors", whole.substr(0, whole.size() - 10));
  expect_refusal("tensor");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
