#include "data/settings.hpp"

#include "data/idx_source.hpp"

namespace lamina {

DataSettings read_data_settings(Options& data, std::span<const ModelInput> inputs, const Registry& registry) {
  const auto source = [&](const char* key) {
    return data.has(key) ? data.section(key).make(registry.data_sources) : nullptr;
  };
  return {.preprocessing = Preprocessing(data, inputs[0].extents),
          .classes = data.get_or<std::vector<std::string>>("classes", {}),
          .train = source("train"),
          .val = source("val")};
}

void register_data_sources(Registry& registry) { register_idx_source(registry); }

}  // namespace lamina
