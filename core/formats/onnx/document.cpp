#include "formats/onnx/document.hpp"

#include <dlfcn.h>

#include "config/installation.hpp"
#include "formats/onnx/codec.hpp"

namespace lamina::onnx {
namespace {

/// The module is never unloaded.
const Codec& codec() {
  const std::filesystem::path file = module_folder() / LAMINA_ONNX_MODULE;
  void* module = dlopen(file.c_str(), RTLD_LAZY);
  const void* symbol = module != nullptr ? dlsym(module, "lamina_onnx_codec") : nullptr;
  if (symbol == nullptr)
    throw Error(Fault::other, std::string("cannot load the ONNX module: ").append(dlerror()));
  return *static_cast<const Codec*>(symbol);
}

}  // namespace

Document read_document(const std::filesystem::path& file) { return codec().read_document(file); }

Tensor read_tensor_file(const std::filesystem::path& file) { return codec().read_tensor_file(file); }

void write_document(const std::filesystem::path& file, const Document& document) {
  codec().write_document(file, document);
}

}  // namespace lamina::onnx
