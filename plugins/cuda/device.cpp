#include "device.hpp"

#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "module.hpp"

namespace lamina::cuda {
namespace {

/// Below this, an upload costs less than the events that a prefetch needs.
constexpr std::size_t least_prefetched_bytes = std::size_t{64} << 10U;
/// Kept free for kernels' code, the libraries' handles and prefetched inputs.
constexpr Index most_reserved_bytes = Index{1} << 30;

CUdevice device_at(int index) {
  start_driver();
  CUdevice device = 0;
  driver().cuDeviceGet(&device, index);
  return device;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  driver().cuDeviceGetAttribute(&value, which, device);
  return value;
}

int architecture_of(CUdevice device) {
  return 10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
         attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

gpu::Profile profile_of(CUdevice device, Index memory_bytes) {
  std::array<char, 256> name{};
  driver().cuDeviceGetName(name.data(), name.size(), device);
  return {.dialect = gpu::Dialect::cuda,
          .style = gpu::Style::shared,
          .name = name.data(),
          .driver = fmt::format("CUDA {}, NVRTC {}, sm_{}", start_driver(), Compiler::version(),
                                architecture_of(device)),
          .compute_units = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          .group_size = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
          .shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
          .memory = {.total_bytes = memory_bytes}};
}

Index usable_bytes(const Context& context) {
  std::size_t free = 0;
  std::size_t total = 0;
  context.entered().cuMemGetInfo(&free, &total);
  const auto bytes = static_cast<Index>(free);
  return bytes - std::min(bytes / 8, most_reserved_bytes);
}

Precision supported(Precision precision, int architecture) {
  if (precision == Precision::fixed) {
    throw Error(Fault::backend, "cuda has no fixed-point kernels; choose fp32, tf32, bf16 or fp16");
  }
  if ((precision == Precision::tf32 || precision == Precision::bf16) && architecture < 80) {
    throw Error(Fault::backend,
                fmt::format("{} needs a GPU of sm_80 (Ampere) or later, but this one is sm_{}",
                            precision == Precision::tf32 ? "tf32" : "bf16", architecture));
  }
  return precision;
}

/// Keeps a stream from starting until a flag is set, so that a timing does not count the host's calls, which
/// take longer than a small kernel. It soon gives up, as those calls may be waiting for the stream.
void hold_stream(void* flag) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!*static_cast<std::atomic<bool>*>(flag) && std::chrono::steady_clock::now() < limit)
    std::this_thread::yield();
}

/// In fp32 it has no tensor cores, and its deterministic channels-last engines take about twice as long as
/// the shared kernels.
bool wants_cudnn(Precision precision) {
  const char* setting = std::getenv("LAMINA_CUDNN");
  const std::string_view text = setting != nullptr ? setting : "";
  if (!text.empty() && text != "on" && text != "off") {
    throw Error(Fault::usage, fmt::format("LAMINA_CUDNN must be on or off, but is \"{}\"", text));
  }
  return text.empty() ? precision != Precision::fp32 : text == "on";
}

}  // namespace

std::vector<std::string> list_devices() {
  start_driver();
  int count = 0;
  driver().cuDeviceGetCount(&count);
  std::vector<std::string> lines(count);
  for (int index = 0; index < count; ++index) {
    const CUdevice device = device_at(index);
    std::size_t bytes = 0;
    driver().cuDeviceTotalMem(&bytes, device);
    lines[index] = gpu::describe(profile_of(device, static_cast<Index>(bytes)));
  }
  return lines;
}

CudaDevice::CudaDevice(const DeviceOptions& options)
    : CudaDevice(std::make_unique<Context>(device_at(options.index)), options) {}

CudaDevice::CudaDevice(std::unique_ptr<Context> context, const DeviceOptions& options)
    : GpuDevice(profile_of(context->device(), usable_bytes(*context)),
                supported(options.precision, architecture_of(context->device()))),
      context_(std::move(context)),
      training_(options.training),
      allows_cudnn_(wants_cudnn(options.precision)),
      compiler_(architecture_of(context_->device())),
      stream_(context_->make_stream()),
      channel_(*context_, stream()) {
  share_choices(options.choices);
}

CudaDevice::~CudaDevice() { release_programs(); }

std::unique_ptr<Buffer> CudaDevice::allocate(Index bytes) {
  return std::make_unique<DeviceBuffer>(*context_, bytes);
}

void CudaDevice::upload(std::span<const std::byte> source, const BufferView& target) {
  if (!prefetcher_ || !prefetcher_->deliver(source, address_of(target)))
    channel_.send(source, address_of(target));
}

void CudaDevice::download(const BufferView& source, std::span<std::byte> target) {
  channel_.receive(address_of(source), target);
}

void CudaDevice::prefetch(std::span<const std::byte> source) {
  if (source.size() < least_prefetched_bytes) return;
  if (!prefetcher_) prefetcher_.emplace(*context_, stream());
  prefetcher_->fetch(source);
}

void CudaDevice::copy(const BufferView& source, const BufferView& target) {
  if (source.bytes > 0)
    context_->entered().cuMemcpyDtoDAsync(address_of(target), address_of(source), source.bytes, stream());
}

void CudaDevice::finish() {
  context_->entered().cuStreamSynchronize(stream());
  if (prefetcher_) prefetcher_->end_run();
}

double CudaDevice::time(const Launches& launches) {
  // Each call has events of its own, as a kernel may tune itself while it is being profiled.
  const Owned<CUevent> start = context_->make_event(CU_EVENT_DEFAULT);
  const Owned<CUevent> end = context_->make_event(CU_EVENT_DEFAULT);
  all_queued_ = false;
  context_->entered().cuLaunchHostFunc(stream(), hold_stream, &all_queued_);
  driver().cuEventRecord(start.get(), stream());
  launches();
  context_->entered().cuEventRecord(end.get(), stream());
  all_queued_ = true;
  driver().cuEventSynchronize(end.get());
  float milliseconds = 0;
  driver().cuEventElapsedTime(&milliseconds, start.get(), end.get());
  return milliseconds / 1e3;
}

Launches CudaDevice::record(Launches launches) {
  struct Recording {
    Launches launches;
    bool has_run = false;
    Owned<CUgraphExec> graph;
  };
  return [this, recording = std::make_shared<Recording>(Recording{std::move(launches)})] {
    if (!recording->has_run) {
      recording->launches();
      recording->has_run = true;
      return;
    }
    if (!recording->graph) recording->graph = capture(recording->launches);
    context_->entered().cuGraphLaunch(recording->graph.get(), stream());
  };
}

void CudaDevice::start_kernel(const Arguments& arguments) {
  if (branches_) branches_->start_kernel(arguments);
}

Owned<CUgraphExec> CudaDevice::capture(const Launches& launches) {
  const Driver& api = context_->entered();
  CUgraph graph = nullptr;
  api.cuStreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  branches_.emplace(*context_, stream());
  try {
    launches();
  } catch (...) {
    branches_.reset();
    if (api.cuStreamEndCapture.unchecked(stream(), &graph) == CUDA_SUCCESS) api.cuGraphDestroy.quietly(graph);
    throw;
  }
  branches_.reset();
  api.cuStreamEndCapture(stream(), &graph);
  const Owned<CUgraph> captured = context_->own(graph, api.cuGraphDestroy);
  CUgraphExec executable = nullptr;
  api.cuGraphInstantiateWithFlags(&executable, graph, 0);
  return context_->own(executable, api.cuGraphExecDestroy);
}

std::unique_ptr<gpu::Executable> CudaDevice::build(const gpu::ProgramText& text) {
  return std::make_unique<Module>(*context_, stream(), compiler_.compile(text.text), text.group_size,
                                  compiler_.starts_early());
}

std::unique_ptr<gpu::Executable> CudaDevice::restore(const gpu::ProgramText& text,
                                                     const std::string& binary) {
  try {
    return std::make_unique<Module>(*context_, stream(), binary, text.group_size, compiler_.starts_early());
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace lamina::cuda
