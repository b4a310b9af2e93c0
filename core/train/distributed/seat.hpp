#pragma once

#include <algorithm>

#include <lamina/tensor.hpp>

namespace lamina {

/// A run of samples.
struct Rows {
  Index first = 0;
  Index count = 0;
};

/// A rank's place in its job. A group is a run of ranks that sum their gradients; all ranks are one group,
/// except under `local_sgd`.
struct Seat {
  int rank = 0;
  int ranks = 1;
  int groups = 1;

  [[nodiscard]] int group() const { return rank * groups / ranks; }
  [[nodiscard]] int group_size() const { return first_of(group() + 1) - first_of(group()); }

  /// The rank's part of this many samples. Where they do not divide, the first ranks get one more.
  [[nodiscard]] Rows rows(Index total) const { return rows_of(rank, rank + 1, total); }
  [[nodiscard]] Index group_rows(Index total) const {
    return rows_of(first_of(group()), first_of(group() + 1), total).count;
  }
  [[nodiscard]] Index most_rows(Index total) const { return ceil_div(total, ranks); }

  /// A rank that gets none of a training batch must still take part in each collective. It holds the batch's
  /// first sample, which counts for nothing.
  [[nodiscard]] Rows held_rows(Index total) const { return rows(total).count > 0 ? rows(total) : Rows{0, 1}; }
  [[nodiscard]] std::vector<Shape> held_shapes(std::vector<Shape> batch) const {
    for (Shape& shape : batch) shape[0] = held_rows(shape[0]).count;
    return batch;
  }

  bool operator==(const Seat&) const = default;

 private:
  [[nodiscard]] int first_of(int of_group) const { return (of_group * ranks + groups - 1) / groups; }

  [[nodiscard]] Rows rows_of(int first_rank, int end_rank, Index total) const {
    const auto start = [&](Index at) { return at * (total / ranks) + std::min(at, total % ranks); };
    return {start(first_rank), start(end_rank) - start(first_rank)};
  }
};

}  // namespace lamina
