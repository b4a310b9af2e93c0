#pragma once

#include <cuda.h>

#include "library.hpp"

namespace lamina::cuda {

/// `OutOfMemory` if that is the status.
template <>
[[noreturn]] void fail(const char* call, CUresult status);

struct Driver {
  Library library{"the NVIDIA driver", "libcuda.so.1"};
  LAMINA_FUNCTION(cuCtxSetCurrent);
  LAMINA_FUNCTION(cuCtxSynchronize);
  LAMINA_FUNCTION(cuDeviceGet);
  LAMINA_FUNCTION(cuDeviceGetAttribute);
  LAMINA_FUNCTION(cuDeviceGetCount);
  LAMINA_FUNCTION(cuDeviceGetName);
  LAMINA_FUNCTION(cuDevicePrimaryCtxRelease);
  LAMINA_FUNCTION(cuDevicePrimaryCtxRetain);
  LAMINA_FUNCTION(cuDeviceTotalMem);
  LAMINA_FUNCTION(cuDriverGetVersion);
  LAMINA_FUNCTION(cuEventCreate);
  LAMINA_FUNCTION(cuEventDestroy);
  LAMINA_FUNCTION(cuEventElapsedTime);
  LAMINA_FUNCTION(cuEventRecord);
  LAMINA_FUNCTION(cuEventSynchronize);
  LAMINA_FUNCTION(cuGetErrorString);
  LAMINA_FUNCTION(cuGraphDestroy);
  LAMINA_FUNCTION(cuGraphExecDestroy);
  LAMINA_FUNCTION(cuGraphInstantiateWithFlags);
  LAMINA_FUNCTION(cuGraphLaunch);
  LAMINA_FUNCTION(cuInit);
  LAMINA_FUNCTION(cuLaunchHostFunc);
  LAMINA_FUNCTION(cuLaunchKernelEx);
  LAMINA_FUNCTION(cuMemAlloc);
  LAMINA_FUNCTION(cuMemcpyDtoDAsync);
  LAMINA_FUNCTION(cuMemcpyDtoHAsync);
  LAMINA_FUNCTION(cuMemcpyHtoDAsync);
  LAMINA_FUNCTION(cuMemFree);
  LAMINA_FUNCTION(cuMemFreeHost);
  LAMINA_FUNCTION(cuMemGetInfo);
  LAMINA_FUNCTION(cuMemHostAlloc);
  LAMINA_FUNCTION(cuModuleGetFunction);
  LAMINA_FUNCTION(cuModuleLoadData);
  LAMINA_FUNCTION(cuModuleUnload);
  LAMINA_FUNCTION(cuStreamBeginCapture);
  LAMINA_FUNCTION(cuStreamCreate);
  LAMINA_FUNCTION(cuStreamDestroy);
  LAMINA_FUNCTION(cuStreamEndCapture);
  LAMINA_FUNCTION(cuStreamGetCaptureInfo);
  LAMINA_FUNCTION(cuStreamSynchronize);
  LAMINA_FUNCTION(cuStreamUpdateCaptureDependencies);
  LAMINA_FUNCTION(cuStreamWaitEvent);
};

/// Loads it at the first call.
[[nodiscard]] const Driver& driver();

/// Starts the driver, and returns the version of CUDA that it supports, as in "13.0". Throws a backend
/// error if there is no driver or no GPU, or if the driver is too old for this build.
std::string start_driver();

}  // namespace lamina::cuda
