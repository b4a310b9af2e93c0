#include "module.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <lamina/error.hpp>

namespace lamina::cuda {

Module::Module(const Context& context, CUstream stream, std::string binary, Index group_size,
               bool starts_early)
    : context_(&context),
      stream_(stream),
      binary_(std::move(binary)),
      group_size_(group_size),
      starts_early_(starts_early) {
  CUmodule loaded = nullptr;
  context.entered().cuModuleLoadData(&loaded, binary_.data());
  module_ = context.own(loaded, driver().cuModuleUnload);
  driver().cuModuleGetFunction(&function_, loaded, "run");
}

void Module::launch(std::span<const BufferView> tensors, std::span<const std::int32_t> sizes, Index groups) {
  if (groups == 0) return;
  if (groups > std::numeric_limits<std::int32_t>::max()) {
    throw Error(Fault::backend, fmt::format("a launch of {} groups is too large for CUDA", groups));
  }
  std::vector<CUdeviceptr> addresses(tensors.size());
  std::ranges::transform(tensors, addresses.begin(), address_of);
  std::vector<void*> parameters;
  parameters.reserve(tensors.size() + sizes.size());
  for (CUdeviceptr& address : addresses) parameters.push_back(&address);
  for (const std::int32_t& size : sizes) parameters.push_back(const_cast<std::int32_t*>(&size));
  CUlaunchAttribute early{};
  early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  early.value.programmaticStreamSerializationAllowed = 1;
  const CUlaunchConfig config{.gridDimX = static_cast<unsigned>(groups),
                              .gridDimY = 1,
                              .gridDimZ = 1,
                              .blockDimX = static_cast<unsigned>(group_size_),
                              .blockDimY = 1,
                              .blockDimZ = 1,
                              .hStream = stream_,
                              .attrs = &early,
                              .numAttrs = starts_early_ ? 1U : 0U};
  context_->entered().cuLaunchKernelEx(&config, function_, parameters.data(), nullptr);
}

}  // namespace lamina::cuda
