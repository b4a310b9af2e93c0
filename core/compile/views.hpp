#pragma once

#include <optional>

#include <lamina/ops.hpp>

// When two tensors can share storage.

namespace lamina {

/// If the region moves all of `part` to or from one unbroken run of `whole` without reordering it, the
/// byte at which that run starts. `part` is the source if `part_is_source`, and the target otherwise.
[[nodiscard]] std::optional<Index> run_offset(const CopyRegion& region, const Value& part, const Value& whole,
                                              bool part_is_source);

/// Whether the node may write `output` over `input` as it goes.
[[nodiscard]] bool can_overwrite(const Node& node, const Value& input, const Value& output);

}  // namespace lamina
