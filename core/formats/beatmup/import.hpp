#pragma once

#include "formats/model_file.hpp"

namespace lamina {

[[nodiscard]] ModelFile import_beatmup(const std::filesystem::path& file, const Registry& registry);

}  // namespace lamina
