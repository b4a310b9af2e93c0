#pragma once

#include <functional>
#include <optional>

#include <lamina/ops.hpp>

// Rewrites of maps and of fused groups. Whether a rewrite pays is for the passes to say.

namespace lamina {

/// The nodes of a fused group, or the node alone.
using Group = std::vector<Node>;

using ValueTest = std::function<bool(const Value&)>;

[[nodiscard]] Group group_of(const Node& node);

/// One node for the group, whose outputs are the values that pass `is_needed`.
[[nodiscard]] Node assemble(Group group, const ValueTest& is_needed);

/// Drops the outputs of a map that do not pass `is_needed`, with the work and inputs only they use.
void prune_outputs(Node& map, const ValueTest& is_needed);

/// The group with `map`, which reads one of its results, run at its end; nothing if that cannot be.
[[nodiscard]] std::optional<Group> with_epilogue(Group group, const Node& map);

/// The group with the one result of `map` worked out wherever it is read; nothing if that cannot be.
[[nodiscard]] std::optional<Group> with_prologue(Group group, const Node& map);

/// The group with `next` run at its end, if that starts by convolving or pooling `link`, the group's result,
/// and reads it nowhere else. A pool ends a chain.
[[nodiscard]] std::optional<Group> with_link(Group group, const Value& link, const Node& next);

/// Makes the node, and any nodes fused in it, use `replacement` for the value with this id.
void replace_value(Node& node, int id, const Value& replacement);

}  // namespace lamina
