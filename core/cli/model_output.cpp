#include "cli/model_output.hpp"

#include "config/keys.hpp"
#include "model/network.hpp"

namespace lamina::cli {

namespace fs = std::filesystem;

NamedTensors weights_of(const Recipe& recipe, const Registry& registry, const StoredWeights* stored) {
  std::exception_ptr first_failure;
  for (const Shapes& batch : trial_batches(recipe.description.inputs, 1)) {
    try {
      const std::vector<Parameter> parameters = build_network(recipe.description, registry, batch).parameters;
      if (stored != nullptr) stored->check(parameters);
      NamedTensors weights;
      for (const Parameter& parameter : parameters) {
        weights[parameter.name] = stored != nullptr ? stored->value(parameter).get()
                                                    : recipe.initialization.value(parameter, recipe.seed);
      }
      return weights;
    } catch (const Error&) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
  std::rethrow_exception(first_failure);
}

void refuse_to_overwrite(const fs::path& out, const fs::path& model, const Recipe& recipe,
                         const StoredWeights* stored) {
  const fs::path imported = get_key(recipe.config, {"model", "import"}).text;
  for (const fs::path& input : {model, imported, stored != nullptr ? stored->file() : fs::path()}) {
    std::error_code either_is_missing;
    if (fs::equivalent(out, input, either_is_missing)) {
      throw Error(Fault::usage, out.string() + ": the model is read from this file; export it to another");
    }
  }
}

}  // namespace lamina::cli
