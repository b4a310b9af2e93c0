#include "branches.hpp"

#include <algorithm>

namespace lamina::cuda {
namespace {

bool overlap(const BufferView& a, const BufferView& b) {
  return a.buffer == b.buffer &&
         std::max(a.offset, b.offset) < std::min(a.offset + a.bytes, b.offset + b.bytes);
}

bool any_overlap(std::span<const BufferView> some, std::span<const BufferView> others) {
  return std::ranges::find_first_of(some, others, overlap) != some.end();
}

}  // namespace

bool Branches::Captured::conflicts_with(const Captured& other) const {
  return any_overlap(reads, other.writes) || any_overlap(writes, other.reads) ||
         any_overlap(writes, other.writes);
}

std::vector<CUgraphNode> Branches::latest_nodes() const {
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;  // Dropping these leaves the strictest kind of edge.
  std::size_t count = 0;
  context_->entered().cuStreamGetCaptureInfo(stream_, &status, nullptr, nullptr, &nodes, &edges, &count);
  return {nodes, nodes + count};
}

void Branches::start_kernel(const Arguments& arguments) {
  if (!kernels_.empty()) kernels_.back().ends = latest_nodes();
  Captured next{arguments.inputs, arguments.outputs, std::vector<bool>(kernels_.size()), {}};
  next.writes.push_back(arguments.workspace);

  // Going backwards finds the nearest conflicts first, and most of the others then need no edge of their own.
  std::vector<CUgraphNode> awaited;
  for (std::size_t at = kernels_.size(); at-- > 0;) {
    const Captured& earlier = kernels_[at];
    if (next.follows[at] || !next.conflicts_with(earlier)) continue;
    next.follows[at] = true;
    for (std::size_t before = 0; before < at; ++before) {
      if (earlier.follows[before]) next.follows[before] = true;
    }
    for (CUgraphNode end : earlier.ends) {
      if (std::ranges::find(awaited, end) == awaited.end()) awaited.push_back(end);
    }
  }
  context_->entered().cuStreamUpdateCaptureDependencies(stream_, awaited.data(), nullptr, awaited.size(),
                                                        CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  kernels_.push_back(std::move(next));
}

}  // namespace lamina::cuda
