#include "formats/darknet/import.hpp"

namespace lamina {

ModelFile import_darknet(const std::filesystem::path& file,
                         const std::optional<std::filesystem::path>& /*weights*/,
                         const Registry& /*registry*/) {
  throw Error(Fault::data, file.string() + ": Lamina cannot open " + file.extension().string() + " files");
}

}  // namespace lamina
