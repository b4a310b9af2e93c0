#include "train/distributed/shards.hpp"

#include <algorithm>

namespace lamina {
namespace {

constexpr std::string_view shard_suffix = ":shard";

}  // namespace

std::string shard_name(const std::string& tensor) { return std::string(tensor).append(shard_suffix); }

std::optional<ShardState> as_shard_state(const std::string& state) {
  // A tensor's own name ends in ".weight" or the like, and the roles that follow have no dot.
  const std::size_t at = state.find(shard_suffix, state.rfind('.'));
  if (at == std::string::npos) return {};
  return ShardState{state.substr(0, at), std::string(state).erase(at, shard_suffix.size())};
}

Shards::Shards(Shape whole, int ranks)
    : whole_(std::move(whole)),
      ranks_(ranks),
      rows_(whole_.size() == 2 ? whole_[0] : 1),
      columns_(element_count(whole_) / rows_),
      width_(ceil_div(columns_, ranks)) {}

Shape Shards::shape() const {
  Shape shape(whole_.size(), 1);
  if (shape.empty()) return shape;
  shape.front() = rows_;
  shape.back() = width_;
  return shape;
}

Value Shards::cut(Graph& graph, const Value& whole) const {
  Value x = reshape(graph, whole, {rows_, columns_});
  if (ranks_ * width_ > columns_) x = pad(graph, x, {0, 0}, {0, ranks_ * width_ - columns_});
  if (rows_ > 1) x = transpose(graph, reshape(graph, x, {rows_, ranks_, width_}), {1, 0, 2});
  return reshape(graph, x, {ranks_, size()});
}

Value Shards::join(Graph& graph, const Value& shards) const {
  Value x = shards;
  if (rows_ > 1) x = transpose(graph, reshape(graph, x, {ranks_, rows_, width_}), {1, 0, 2});
  x = reshape(graph, x, {rows_, ranks_ * width_});
  if (ranks_ * width_ > columns_) x = slice(graph, x, 1, 0, columns_);
  return reshape(graph, x, whole_);
}

HostTensor Shards::cut(const HostTensor& whole, int rank) const {
  HostTensor shard = HostTensor::zeros(shape(), whole.dtype);
  each_row(rank, whole.dtype, [&](Index in_whole, Index in_shard, Index length) {
    std::copy_n(whole.bytes.begin() + in_whole, length, shard.bytes.begin() + in_shard);
  });
  return shard;
}

HostTensor Shards::join(std::span<const std::byte> shards, DType dtype) const {
  HostTensor whole = HostTensor::zeros(whole_, dtype);
  for (int rank = 0; rank < ranks_; ++rank) {
    const auto shard = shards.subspan(rank * byte_count(dtype, size()));
    each_row(rank, dtype, [&](Index in_whole, Index in_shard, Index length) {
      std::copy_n(shard.begin() + in_shard, length, whole.bytes.begin() + in_whole);
    });
  }
  return whole;
}

void Shards::each_row(int rank, DType dtype, const std::function<void(Index, Index, Index)>& visit) const {
  const Index length = std::min(width_, columns_ - rank * width_);
  for (Index row = 0; row < rows_ && length > 0; ++row) {
    visit(byte_count(dtype, row * columns_ + rank * width_), byte_count(dtype, row * width_),
          byte_count(dtype, length));
  }
}

}  // namespace lamina
