// A driver whose device memory is the host's. A stream's work runs as late as it may, so a missing wait shows
// as a wrong result.

#include "driver.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

#include "host_module.hpp"

using namespace lamina;
using namespace lamina::stand_in;

Ledger stand_in_ledger;

using Work = std::function<void()>;
using Clock = std::chrono::steady_clock;

struct CUgraphNode_st {
  Work work;
  std::vector<CUgraphNode> after;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<CUgraphNode> latest;  ///< What the next node will wait for.

  void add(Work work) { latest = {&nodes.emplace_back(CUgraphNode_st{std::move(work), latest})}; }

  /// The last node comes as early as its edges let it, then the one before, and so on.
  [[nodiscard]] std::vector<Work> in_unkindest_order() const {
    std::vector<Work> order;
    std::set<const CUgraphNode_st*> placed;
    const auto place = [&](const auto& self, const CUgraphNode_st* node) -> void {
      if (!placed.insert(node).second) return;
      for (CUgraphNode earlier : node->after) self(self, earlier);
      order.push_back(node->work);
    };
    for (const CUgraphNode_st& node : std::views::reverse(nodes)) place(place, &node);
    return order;
  }
};

struct CUstream_st {
  std::deque<Work> queue;
  std::size_t finished = 0;
  std::optional<CUgraph_st> capture;
  bool capture_failed = false;

  void add(Work work) { capture ? capture->add(std::move(work)) : queue.push_back(std::move(work)); }
  [[nodiscard]] std::size_t end() const { return finished + queue.size(); }

  void run_to(std::size_t place) {
    while (finished < place) {
      const Work work = std::move(queue.front());
      queue.pop_front();
      ++finished;
      work();
    }
  }
};

struct CUevent_st {
  bool timed;
  Work wait = [] {};  ///< For the work before its latest record.
  std::optional<Clock::time_point> time;
};

struct CUgraphExec_st {
  std::vector<Work> nodes;
};

struct CUmod_st : HostModule {};

namespace {

/// Allocations of one kind, by their start. They hold NaNs until they are written.
class Heap {
 public:
  std::byte* allocate(std::size_t bytes) {
    require(bytes > 0, "an allocation cannot be empty");
    auto* start = static_cast<std::byte*>(std::aligned_alloc(256, round_up(static_cast<Index>(bytes), 256)));
    std::memset(start, 0xff, bytes);
    sizes_[start] = static_cast<Index>(bytes);
    ++stand_in_ledger.live_objects;
    return start;
  }

  Index release(void* start) {
    const Index bytes = sizes_.at(static_cast<std::byte*>(start));
    sizes_.erase(static_cast<std::byte*>(start));
    std::free(start);
    --stand_in_ledger.live_objects;
    return bytes;
  }

  [[nodiscard]] bool holds(const void* address, Index bytes) const {
    const auto* start = static_cast<const std::byte*>(address);
    const auto next = sizes_.upper_bound(start);
    if (next == sizes_.begin()) return false;
    const auto& [base, size] = *std::prev(next);
    return start + bytes <= base + size;
  }

 private:
  std::map<const std::byte*, Index> sizes_;
};

std::mutex mutex;
Heap device_memory;
Heap pinned_memory;
std::set<CUstream> streams;
bool started = false;
int context_users = 0;
thread_local CUcontext current_context = nullptr;

template <class Body>
CUresult call(Body body) {
  const std::scoped_lock lock(mutex);
  return guarded(CUDA_ERROR_ILLEGAL_STATE, [&] {
    require(started, "cuInit comes first");
    body();
  });
}

/// For calls that may be captured.
template <class Body>
CUresult in_context(Body body) {
  return call([&] {
    require_context();
    body();
  });
}

/// For those that may not.
template <class Body>
CUresult immediate(Body body) {
  return in_context([&] {
    require_no_capture();
    body();
  });
}

template <class T>
T* make(T object) {
  ++stand_in_ledger.live_objects;
  return new T(std::move(object));
}

void require_idle() {
  require(std::ranges::all_of(streams, [](CUstream stream) { return stream->queue.empty(); }),
          "nothing may be released while work could use it");
}

template <class T>
CUresult destroy(T* object) {
  return immediate([&] {
    require_idle();
    --stand_in_ledger.live_objects;
    delete object;
  });
}

void* host(CUdeviceptr address) { return std::bit_cast<void*>(address); }

CUresult queue_copy(void* target, const Heap& target_heap, const void* source, const Heap& source_heap,
                    size_t bytes, CUstream stream) {
  return in_context([&] {
    require(target_heap.holds(target, static_cast<Index>(bytes)) &&
                source_heap.holds(source, static_cast<Index>(bytes)),
            "a copy must stay within device or pinned allocations");
    stream->add([=] { std::memcpy(target, source, bytes); });
  });
}

}  // namespace

void stand_in::require(bool holds, const char* rule) {
  if (!holds) throw std::logic_error(rule);
}

void stand_in::require_context() {
  require(current_context != nullptr && context_users > 0, "a context must be current");
}

void stand_in::require_no_capture() {
  for (CUstream stream : streams) {
    stream->capture_failed = stream->capture.has_value();
    require(!stream->capture, "this call is illegal during a capture");
  }
}

void stand_in::require_on_device(const void* start, Index bytes) {
  require(bytes == 0 || device_memory.holds(start, bytes), "a tensor must lie within a device allocation");
}

void stand_in::launch(CUstream stream, Work work) {
  require_context();
  require(streams.contains(stream), "work must go to one of the program's own streams");
  if (!stream->capture) ++stand_in_ledger.plain_launches;
  stream->add(std::move(work));
}

CUresult cuInit(unsigned flags) {
  started = true;
  return call([&] { require(flags == 0, "cuInit takes no flags"); });
}

CUresult cuGetErrorString(CUresult /*status*/, const char** text) {
  *text = stand_in_ledger.broken_rules.empty() ? "refused" : stand_in_ledger.broken_rules.back().c_str();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  return call([&] { *version = CUDA_VERSION; });
}
CUresult cuDeviceGetCount(int* count) {
  return call([&] { *count = 1; });
}
CUresult cuDeviceGet(CUdevice* device, int index) {
  return call([&] { *device = index; });
}
CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
  return call([&] { std::strncpy(name, "Stand-in", size); });
}
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
  return call([&] { *bytes = stand_in_ledger.free_bytes; });
}
CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return immediate([&] { *free = *total = stand_in_ledger.free_bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice /*device*/) {
  const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, stand_in_ledger.architecture / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, stand_in_ledger.architecture % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 4},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152}};
  return call([&] { *value = values.at(which); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice /*device*/) {
  return call([&] { *context = reinterpret_cast<CUcontext>(&++context_users); });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice /*device*/) {
  return call([&] {
    require(context_users-- > 0, "a context is released once for each retain");
    current_context = nullptr;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return call([&] { current_context = context; });
}

CUresult cuCtxSynchronize() {
  return immediate([] {
    for (CUstream stream : streams) stream->run_to(stream->end());
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  if (static_cast<Index>(bytes) > stand_in_ledger.free_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  return immediate([&] {
    *address = std::bit_cast<CUdeviceptr>(device_memory.allocate(bytes));
    stand_in_ledger.free_bytes -= static_cast<Index>(bytes);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return immediate([&] {
    require_idle();
    stand_in_ledger.free_bytes += device_memory.release(host(address));
  });
}

CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned /*flags*/) {
  return immediate([&] { *address = pinned_memory.allocate(bytes); });
}

CUresult cuMemFreeHost(void* address) {
  return immediate([&] {
    require_idle();
    pinned_memory.release(address);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void* source, size_t bytes, CUstream stream) {
  stand_in_ledger.bytes_uploaded += static_cast<Index>(bytes);
  return queue_copy(host(target), device_memory, source, pinned_memory, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return queue_copy(target, pinned_memory, host(source), device_memory, bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return queue_copy(host(target), device_memory, host(source), device_memory, bytes, stream);
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
  return immediate([&] { streams.insert(*stream = make(CUstream_st{})); });
}
CUresult cuStreamSynchronize(CUstream stream) {
  return immediate([&] { stream->run_to(stream->end()); });
}

CUresult cuStreamDestroy(CUstream stream) {
  streams.erase(stream);
  return destroy(stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return immediate([&] { stream->add(event->wait); });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return immediate([&] { stream->add([=] { function(data); }); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return immediate([&] { *event = make(CUevent_st{.timed = (flags & CU_EVENT_DISABLE_TIMING) == 0}); });
}

CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventSynchronize(CUevent event) { return immediate(event->wait); }

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return immediate([&] {
    event->time.reset();
    stream->add([event] { event->time = Clock::now(); });
    event->wait = [stream, place = stream->end()] { stream->run_to(place); };
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return immediate([&] {
    if (!start->timed || !end->timed || !start->time || !end->time)
      throw std::logic_error("events must be timed, and complete");
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
  });
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) {
  return immediate([&] { stream->capture.emplace(); });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return in_context([&] {
    std::optional<CUgraph_st> captured = std::exchange(stream->capture, std::nullopt);
    if (!captured || stream->capture_failed)
      throw std::logic_error("a capture must have begun, and not have failed");
    *graph = make(std::move(*captured));
  });
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/,
                                CUgraph* /*graph*/, const CUgraphNode** nodes, const CUgraphEdgeData** edges,
                                size_t* count) {
  return in_context([&] {
    require(edges != nullptr, "a query may not lose the data of edges");
    if (!stream->capture) throw std::logic_error("only a capture has latest nodes");
    *status = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    *nodes = stream->capture->latest.data();
    *count = stream->capture->latest.size();
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes,
                                           const CUgraphEdgeData* /*edges*/, size_t count, unsigned flags) {
  return in_context([&] {
    require(flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES, "the stand-in only replaces dependencies");
    require(std::set(nodes, nodes + count).size() == count, "a dependency is named once");
    if (!stream->capture) throw std::logic_error("only a capture has dependencies");
    if (!std::ranges::equal(stream->capture->latest, std::span(nodes, count))) ++stand_in_ledger.branches;
    stream->capture->latest.assign(nodes, nodes + count);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return immediate([&] {
    --stand_in_ledger.live_objects;
    delete graph;
  });
}

CUresult cuGraphExecDestroy(CUgraphExec graph) { return destroy(graph); }

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
  return immediate([&] { *executable = make(CUgraphExec_st{graph->in_unkindest_order()}); });
}

CUresult cuGraphLaunch(CUgraphExec graph, CUstream stream) {
  return immediate([&] {
    ++stand_in_ledger.graph_launches;
    for (const Work& node : graph->nodes) stream->add(node);
  });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  // Outside the lock, so that programs compile in parallel.
  std::optional<HostModule> compiled;
  guarded(CUDA_ERROR_INVALID_IMAGE, [&] { compiled.emplace(static_cast<const char*>(image)); });
  if (!compiled) return CUDA_ERROR_INVALID_IMAGE;
  return immediate([&, loaded = *compiled] { *module = make(CUmod_st{loaded}); });
}

CUresult cuModuleUnload(CUmodule module) { return destroy(module); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return immediate([&] {
    require(std::string_view(name) == "run", "the entry point is `run`");
    *function = reinterpret_cast<CUfunction>(module);
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** parameters,
                          void** extra) {
  return call([&] {
    const unsigned size = config->blockDimX;
    require(config->gridDimX > 0 && size > 0 && size <= 1024, "a launch has groups of 1 to 1024 items");
    require(config->gridDimY * config->gridDimZ * config->blockDimY * config->blockDimZ == 1 &&
                config->sharedMemBytes == 0 && extra == nullptr,
            "launches are lines");
    require(config->numAttrs == 0 || stand_in_ledger.architecture >= 90, "starting early needs sm_90");
    launch(config->hStream, reinterpret_cast<CUmodule>(function)->bind(config->gridDimX, size, parameters));
  });
}
