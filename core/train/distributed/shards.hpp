#pragma once

#include <lamina/builder.hpp>

namespace lamina {

/// The state that holds a rank's shard of a tensor. What an optimizer keeps for it has this in its name too.
[[nodiscard]] std::string shard_name(const std::string& tensor);

/// A state that belongs to a shard, as "fc.weight:shard:momentum" does.
struct ShardState {
  std::string tensor;  ///< "fc.weight"
  std::string whole;   ///< "fc.weight:momentum": its name in a checkpoint, and for one rank alone.
};

[[nodiscard]] std::optional<ShardState> as_shard_state(const std::string& state);

/// How a tensor is cut into a shard for each rank: a matrix by its columns, so that a dense layer's shard
/// goes with a slice of its inputs, and any other as one long row. Zeros fill the last shards.
class Shards {
 public:
  Shards(Shape whole, int ranks);

  /// It has as many axes as the whole, by which an optimizer may tell weights from biases.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] Index size() const { return rows_ * width_; }

  /// Lays the whole out as [ranks, size], and back.
  [[nodiscard]] Value cut(Graph& graph, const Value& whole) const;
  [[nodiscard]] Value join(Graph& graph, const Value& shards) const;

  [[nodiscard]] HostTensor cut(const HostTensor& whole, int rank) const;
  /// From the bytes of all ranks' shards.
  [[nodiscard]] HostTensor join(std::span<const std::byte> shards, DType dtype) const;

 private:
  /// Calls `visit` with the place in the whole, the place in the shard and the length of each row, in bytes.
  void each_row(int rank, DType dtype, const std::function<void(Index, Index, Index)>& visit) const;

  Shape whole_;
  Index ranks_;
  Index rows_;
  Index columns_;
  Index width_;  ///< A shard's columns.
};

}  // namespace lamina
