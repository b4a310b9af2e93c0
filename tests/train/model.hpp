#pragma once

#include "formats/yaml.hpp"
#include "runtime/backends.hpp"
#include "support/support.hpp"
#include "train/builtins.hpp"
#include "train/runner.hpp"

namespace lamina::test {

/// A config's model on one backend.
struct Model {
  Registry registry = make_registry();
  Recipe recipe;
  Runner runner;

  explicit Model(const std::string& config, const std::string& backend = "reference")
      : recipe(read_recipe({parse_yaml(config, {})}, registry)),
        runner(recipe, registry, open_backends(registry, {backend})) {}

  static Registry make_registry() {
    Registry all = builtin_registry();
    all.backends = plugin_registry().backends;
    all.kernels = plugin_registry().kernels;
    return all;
  }
};

}  // namespace lamina::test
