#include "compiler.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include <cuda.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <lamina/error.hpp>

#include "library.hpp"

namespace lamina::cuda {
namespace {

struct Nvrtc {
  Library library{"NVRTC", fmt::format("libnvrtc.so.{}", CUDA_VERSION / 1000)};
  LAMINA_FUNCTION(nvrtcCompileProgram);
  LAMINA_FUNCTION(nvrtcCreateProgram);
  LAMINA_FUNCTION(nvrtcDestroyProgram);
  LAMINA_FUNCTION(nvrtcGetCUBIN);
  LAMINA_FUNCTION(nvrtcGetCUBINSize);
  LAMINA_FUNCTION(nvrtcGetErrorString);
  LAMINA_FUNCTION(nvrtcGetNumSupportedArchs);
  LAMINA_FUNCTION(nvrtcGetProgramLog);
  LAMINA_FUNCTION(nvrtcGetProgramLogSize);
  LAMINA_FUNCTION(nvrtcGetPTX);
  LAMINA_FUNCTION(nvrtcGetPTXSize);
  LAMINA_FUNCTION(nvrtcGetSupportedArchs);
  LAMINA_FUNCTION(nvrtcVersion);
};

const Nvrtc& nvrtc() {
  static const Nvrtc loaded;
  return loaded;
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { nvrtc().nvrtcDestroyProgram.quietly(&program); }
};

}  // namespace

template <>
[[noreturn]] void fail(const char* call, nvrtcResult status) {
  throw Error(Fault::backend,
              fmt::format("{} failed: {}", call, nvrtc().nvrtcGetErrorString.unchecked(status)));
}

Compiler::Compiler(int architecture) {
  int count = 0;
  nvrtc().nvrtcGetNumSupportedArchs(&count);
  std::vector<int> known(count);
  nvrtc().nvrtcGetSupportedArchs(known.data());
  std::erase_if(known, [&](int other) { return other > architecture; });
  if (known.empty()) {
    throw Error(Fault::backend,
                fmt::format("the GPU, sm_{}, is too old for NVRTC {}", architecture, version()));
  }
  target_ = std::ranges::max(known);
  makes_cubin_ = target_ == architecture;
  target_option_ = fmt::format("--gpu-architecture={}_{}", makes_cubin_ ? "sm" : "compute", target_);
}

std::string Compiler::version() {
  int major = 0;
  int minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  return fmt::format("{}.{}", major, minor);
}

std::string Compiler::compile(const std::string& text) const {
  const Nvrtc& api = nvrtc();
  nvrtcProgram program = nullptr;
  api.nvrtcCreateProgram(&program, text.c_str(), "lamina.cu", 0, nullptr, nullptr);
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram> owner(program);
  const auto fetch = [&](const auto& get_size, const auto& get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };

  // The defaults are what is wanted: exact division and roots, and subnormals kept.
  const std::array options = {target_option_.c_str(), "--std=c++17", "--device-as-default-execution-space"};
  if (const nvrtcResult status = api.nvrtcCompileProgram.unchecked(program, options.size(), options.data());
      status != NVRTC_SUCCESS) {
    const std::string log = fetch(api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog);
    throw Error(Fault::backend, fmt::format("nvrtcCompileProgram failed: {}\n{}",
                                            api.nvrtcGetErrorString.unchecked(status), log.c_str()));
  }
  return makes_cubin_ ? fetch(api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN)
                      : fetch(api.nvrtcGetPTXSize, api.nvrtcGetPTX);
}

}  // namespace lamina::cuda
