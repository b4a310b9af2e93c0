#pragma once

#include "compile/compilation.hpp"

// The compile passes, in the order in which they run. Memory planning, the last, is in memory.hpp.

namespace lamina {

/// Removes duplicate nodes, and every node, output and source that no result depends on.
void simplify(Graph& graph);

/// Moves a constant scale for each channel, such as batch norm's in inference, into the weights of the
/// convolution before it.
void fold_scales(Graph& graph);

/// Gives each node to the first target that takes it, and inserts transfers between targets.
[[nodiscard]] Compilation place(Graph graph, std::span<const Target> targets, const StateHomes& state_homes);

/// Makes one copy of several that follow each other, with any reshapes between them, where a kernel agrees.
void merge_copies(Compilation& compilation);

/// Joins maps to each other, and to the convolutions and pools around them, where a kernel agrees.
void fuse(Compilation& compilation);

/// Has the backward pass work a large map out again, where all that it reads is kept until then anyway. Only
/// on the processor, whose ports hide that work.
void recompute(Compilation& compilation);

/// Moves each map that gives a state's next value to just after what it waits for, so that a gradient is used
/// while it is in the cache, and its memory is free for the next.
void update_early(Compilation& compilation);

/// Gives each value a layout, and inserts conversions where a kernel needs another.
void choose_layouts(Compilation& compilation);

/// Computes each assignment in its state's own storage where no reader of the old value comes later,
/// and copies it there at the end otherwise.
void order_writes(Compilation& compilation);

/// Lets each device that is a `Renderer` plan its steps as a whole, and takes its kernels for them.
void plan_drawing(Compilation& compilation);

/// Prepares the kernels, adds the packing that they ask for, and, if it `moves_steps`, moves those whose
/// inputs do not change from run to run to the front.
void hoist(Compilation& compilation, bool moves_steps);

}  // namespace lamina
