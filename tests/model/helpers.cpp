#include "model/helpers.hpp"

#include <boost/test/unit_test.hpp>

#include "formats/yaml.hpp"
#include "layers/builtin.hpp"

namespace lamina::test {

const Registry& layer_registry() {
  static const Registry registry = [] {
    Registry builtin;
    register_layers(builtin);
    return builtin;
  }();
  return registry;
}

Setting yaml(const std::string& text) { return parse_yaml(text, {.source = "net.yaml"}); }

ModelDescription describe(const std::string& model) {
  Options options(yaml(model));
  ModelDescription description = read_description(options, layer_registry());
  options.finish();
  return description;
}

Network network_of(const std::string& layers, const Shape& batch, Mode mode, Index first_sample) {
  const std::string input = shape_text(std::span(batch).subspan(1));
  return build_network(describe("layers: [" + layers + "]\ninput: " + input), layer_registry(), {batch},
                       {mode, first_sample});
}

std::string error_of(const std::function<void()>& action, Fault fault) {
  try {
    action();
  } catch (const Error& error) {
    BOOST_TEST((error.fault() == fault), "wrong fault: " << error.what());
    return error.what();
  }
  BOOST_ERROR("no error was thrown");
  return {};
}

void check_error(const std::function<void()>& action, const std::string& part, Fault fault) {
  const std::string message = error_of(action, fault);
  BOOST_TEST(message.find(part) != std::string::npos, "expected <" << part << "> in <" << message << ">");
}

}  // namespace lamina::test
