#include <algorithm>

#include <fmt/core.h>

#include "formats/files.hpp"
#include "formats/onnx/operators.hpp"
#include "onnx/helpers.hpp"

// ONNX's own tests: a folder for each, with a model, its inputs and its outputs.

namespace lamina::test {
namespace {

namespace fs = std::filesystem;

const fs::path test_data = LAMINA_ONNX_TEST_DATA;

std::string documentation() {
  InputFile file(fs::path(LAMINA_SOURCE_DIR) / "docs/onnx.md");
  return file.read_text(file.remaining(), "its text");
}

class Case {
 public:
  explicit Case(fs::path folder)
      : folder_(std::move(folder)), document_(onnx::read_document(folder_ / "model.onnx")) {
    std::erase_if(document_.inputs,
                  [&](const onnx::Port& port) { return document_.initializers.contains(port.name); });
  }

  [[nodiscard]] bool uses_only(const onnx::Operators& operators) const {
    return std::ranges::all_of(document_.operations,
                               [&](const onnx::Operation& node) { return operators.contains(node.type); });
  }

  [[nodiscard]] bool is_float() const {
    return onnx::is_real((document_.inputs.empty() ? document_.outputs : document_.inputs)[0].type);
  }

  /// Feeds up to `fed` inputs, and binds the rest as constants. Returns why it was refused, or nothing.
  [[nodiscard]] std::optional<std::string> run(std::size_t fed) const {
    onnx::Document bound = document_;
    Tensors inputs;
    for (std::size_t i = 0; i < document_.inputs.size(); ++i) {
      const onnx::Port& port = document_.inputs[i];
      if (!onnx::is_supported(port.type)) continue;
      const onnx::Tensor tensor = stored("input", i);
      if (i < fed && onnx::is_supported(tensor.type) && !tensor.shape.empty() && tensor.size() > 0) {
        inputs.push_back(tensor.on_host());
      } else {
        bound.initializers[port.name] = std::make_shared<onnx::Tensor>(tensor);
      }
    }
    if (inputs.empty()) {
      bound.inputs.push_back({"unused", onnx::Type::float32, {{Index{1}}}});
      inputs.push_back(HostTensor::zeros({1}));
    }
    ModelFile model;
    try {
      model = onnx::import_document(bound, "model.onnx", all_layers());
    } catch (const Error& error) {
      BOOST_TEST((error.fault() == Fault::data));
      return error.what();
    }
    Tensors expected(document_.outputs.size());
    for (std::size_t i = 0; i < expected.size(); ++i) expected[i] = stored("output", i).on_host();
    // Lamina works out in fp32 what such a model rounds after each operator.
    const double limit = document_.outputs[0].type == onnx::Type::float16 ? 1e-3 : 1e-5;
    BOOST_TEST(worst_error(outputs_of(model, inputs), expected) < limit, "with " << fed << " inputs fed");
    if (fed == 1)
      BOOST_TEST(worst_error(outputs_of(round_trip(model), inputs), expected) < limit, "after export");
    return {};
  }

  /// The first input of these is a shape.
  [[nodiscard]] std::size_t data_inputs() const {
    const std::string& type = document_.operations[0].type;
    return type == "ConstantOfShape" || type == "Range" ? 0 : 1;
  }

 private:
  [[nodiscard]] onnx::Tensor stored(const char* kind, std::size_t position) const {
    return onnx::read_tensor_file(folder_ / fmt::format("test_data_set_0/{}_{}.pb", kind, position));
  }

  fs::path folder_;
  onnx::Document document_;
};

/// Each line of a refusal must end in "X is not supported", where the documentation names X.
void check_documented(const std::string& refusal, const std::string& docs) {
  std::istringstream lines(refusal.substr(refusal.find('\n') + 1));
  for (std::string line; std::getline(lines, line);) {
    const std::size_t start = line.rfind(": ") + 2;
    const std::string what = line.substr(start, line.rfind(" is not supported") - start);
    BOOST_TEST(docs.find(what) != std::string::npos, "docs/onnx.md does not list: " << line);
  }
}

struct Count {
  int tests = 0;
  int passed = 0;
};

/// Returns the counts of the float tests, and of the others.
std::array<Count, 2> run_folders(const std::vector<const char*>& groups) {
  const onnx::Operators operators = onnx::supported_operators();
  const std::string docs = documentation();
  std::array<Count, 2> counts;
  for (const char* group : groups) {
    for (const fs::path& folder : std::set<fs::path>(fs::directory_iterator(test_data / group), {})) {
      const Case item(folder);
      if (!item.uses_only(operators)) continue;
      BOOST_TEST_INFO_SCOPE(folder.filename());
      const std::optional<std::string> refusal = item.run(item.data_inputs());
      if (refusal) check_documented(*refusal, docs);
      Count& count = counts[item.is_float() ? 0 : 1];
      ++count.tests;
      count.passed += refusal ? 0 : 1;
      // Other bindings take other paths, which may be refused but must not be wrong.
      for (const std::size_t fed : {0, 9}) std::ignore = item.run(fed);
    }
  }
  return counts;
}

boost::test_tools::assertion_result has_test_data(boost::unit_test::test_unit_id /*unit*/) {
  return fs::exists(test_data);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(onnx_tests, *boost::unit_test::precondition(has_test_data))

BOOST_AUTO_TEST_CASE(of_nodes) {
  const auto [floats, others] = run_folders({"node"});
  BOOST_TEST_MESSAGE("float: " << floats.passed << " of " << floats.tests << "; other: " << others.passed
                               << " of " << others.tests);
  BOOST_TEST(floats.tests > 500);
  BOOST_TEST(floats.passed >= 0.95 * floats.tests);
}

BOOST_AUTO_TEST_CASE(from_pytorch) {
  const auto [floats, others] = run_folders({"pytorch-converted", "pytorch-operator"});
  BOOST_TEST_MESSAGE("float: " << floats.passed << " of " << floats.tests << "; other: " << others.passed
                               << " of " << others.tests);
  BOOST_TEST(floats.tests > 100);
  BOOST_TEST(floats.passed >= 0.9 * floats.tests);
}

BOOST_AUTO_TEST_CASE(every_operator_is_documented) {
  const std::string docs = documentation();
  for (const auto& entry : onnx::supported_operators())
    BOOST_TEST(docs.find(fmt::format("`{}`", entry.first)) != std::string::npos, entry.first);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
