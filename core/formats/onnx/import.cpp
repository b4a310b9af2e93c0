#include "formats/onnx/import.hpp"

namespace lamina {

ModelFile import_onnx(const std::filesystem::path& file, const Registry& /*registry*/) {
  throw Error(Fault::data, file.string() + ": Lamina cannot open " + file.extension().string() + " files");
}

}  // namespace lamina
