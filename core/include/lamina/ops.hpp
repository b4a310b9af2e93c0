#pragma once

#include <variant>

#include <lamina/program.hpp>
#include <lamina/value.hpp>

// The op set. Ops are defined on logical positions, so a layout never changes what they mean.
// Convolution, matmul, pooling and resampling work on f32; `Map` and `Copy` take every type.

namespace lamina {

/// A sliding window, with one entry for each of 1 to 3 spatial axes. Tap t of output o reads input
/// o * stride + t * dilation - pad_before.
struct Window {
  Shape kernel;
  Shape stride;
  Shape dilation;
  Shape pad_before;
  Shape pad_after;

  bool operator==(const Window&) const = default;
};

/// Cross-correlation with zero padding: x [N, C, ...], w [K, C / groups, ...] -> y [N, K, ...].
struct Conv {
  Window window;
  Index groups = 1;

  bool operator==(const Conv&) const = default;
};

/// dy, w -> dx. It is also the transposed convolution.
struct ConvInputGrad {
  Conv conv;

  bool operator==(const ConvInputGrad&) const = default;
};

/// x, dy -> dw.
struct ConvWeightGrad {
  Conv conv;

  bool operator==(const ConvWeightGrad&) const = default;
};

/// a [..., M, K], b [..., K, N] -> [..., M, N]. Both have the same rank; a batch extent of 1
/// broadcasts. A transposed operand has its last two axes exchanged.
struct Matmul {
  bool transpose_a = false;
  bool transpose_b = false;

  bool operator==(const Matmul&) const = default;
};

enum class PoolKind : std::uint8_t { max, average };

/// x -> y. Max pooling may have a second output, i32: the row-major spatial index in x of each
/// winner. Ties go to the first element; a NaN always wins. Every window meets the input.
struct Pool {
  PoolKind kind = PoolKind::max;
  Window window;  ///< Empty if adaptive.
  /// Output o of m reads inputs floor(o * n / m) up to, but not including, ceil((o + 1) * n / m).
  bool adaptive = false;
  /// Whether an average divides by the taps in the padding too. Taps past the padding never count.
  bool count_padding = true;

  bool operator==(const Pool&) const = default;
};

/// dy, and for max pooling the winners -> dx.
struct PoolGrad {
  Pool pool;

  bool operator==(const PoolGrad&) const = default;
};

enum class Interpolation : std::uint8_t { floor, ceil, linear };

/// x -> y, resized. Along each spatial axis output o samples x at o * scale + offset, worked out in
/// double precision and clamped to the axis. `floor` and `ceil` take the nearest element that way.
struct Resample {
  Interpolation interpolation = Interpolation::floor;
  std::vector<double> scale;
  std::vector<double> offset;

  bool operator==(const Resample&) const = default;
};

/// dy -> dx.
struct ResampleGrad {
  Resample resample;

  bool operator==(const ResampleGrad&) const = default;
};

/// What becomes of a program's result. `max` lets a NaN win. `argmax` gives i32: the row-major
/// index, among the reduced axes, of the first maximum or the first NaN.
enum class Reducer : std::uint8_t { none, sum, max, argmax };

/// Runs a program on each element of `domain`, to which the inputs broadcast as in NumPy. An output
/// without a reducer has the domain's shape; one with a reducer has extent 1 along `axes`. The op
/// is called "reduce" if any output has a reducer, and "map" otherwise. An output without a reducer
/// may lie in the storage of an input of the same shape, type and layout.
struct Map {
  Shape domain;
  Program program;
  std::vector<Reducer> reducers;  ///< One for each output.
  std::vector<int> axes;          ///< Ascending.

  [[nodiscard]] bool reduces() const;

  bool operator==(const Map&) const = default;
};

/// Whether an instruction of a map with these inputs gives a word, and not a real.
[[nodiscard]] bool gives_word(const Instruction& instruction, std::span<const Value> inputs);

/// One loop of a copy: each turn moves along one axis of the source and one of the target.
struct CopyLoop {
  Index extent = 1;
  int source_axis = 0;
  Index source_step = 1;
  int target_axis = 0;
  Index target_step = 1;

  bool operator==(const CopyLoop&) const = default;
};

/// A nest of loops that copies elements from one input. Several loops may move along one axis.
struct CopyRegion {
  int input = 0;
  Shape source_origin;
  Shape target_origin;
  std::vector<CopyLoop> loops;

  bool operator==(const CopyRegion&) const = default;
};

/// Inputs -> one output, converted to its type. No element is read twice or written twice; those
/// that no region writes get `fill`.
struct Copy {
  std::vector<CopyRegion> regions;
  float fill = 0;

  bool operator==(const Copy&) const = default;
};

/// x, i32 indices -> x with `axis` replaced by the indices' axes. A negative index counts from the
/// end, and one that is still outside is clamped.
struct Gather {
  int axis = 0;

  bool operator==(const Gather&) const = default;
};

/// dy, indices -> dx.
struct GatherGrad {
  Gather gather;

  bool operator==(const GatherGrad&) const = default;
};

/// Reductions sum. Scattering, gathering and exchanging cut axis 0 into one equal part a rank.
enum class Collective : std::uint8_t { all_reduce, reduce_scatter, all_gather, all_to_all, broadcast };

/// x -> a ticket. The core runs collectives; no kernel sees them.
struct CollectiveStart {
  Collective kind = Collective::all_reduce;
  int root = 0;   ///< The rank that broadcasts.
  int group = 0;  ///< Which of the engine's communicators carries it.

  bool operator==(const CollectiveStart&) const = default;
};

/// A ticket -> the collective's result.
struct CollectiveWait {
  bool operator==(const CollectiveWait&) const = default;
};

/// The same row-major elements under another shape. It shares storage; no kernel sees it.
struct Reshape {
  bool operator==(const Reshape&) const = default;
};

/// A move between devices, inserted and run by the core.
struct Transfer {
  bool operator==(const Transfer&) const = default;
};

/// A kernel's own rearrangement of one of its inputs: see `Packing`.
struct Pack {
  bool operator==(const Pack&) const = default;
};

struct Node;

/// Nodes that one kernel may run together, in order; they name the outer node's values by id. A "fused" group
/// is a convolution or a pool, with at most one map before each activation input and one after the result, or
/// a convolution's two gradients: they have the same dy and `Conv`, and x has the shape of dx. A group with a
/// second convolution, or with a pool after its convolution, has the op name "chain".
struct Fused {
  std::vector<Node> nodes;

  bool operator==(const Fused& other) const;
};

using Op =
    std::variant<Conv, ConvInputGrad, ConvWeightGrad, Matmul, Pool, PoolGrad, Resample, ResampleGrad, Map,
                 Copy, Gather, GatherGrad, CollectiveStart, CollectiveWait, Reshape, Transfer, Pack, Fused>;

struct Node {
  Op op;
  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::string layer;  ///< The layer that it came from, for messages and profiles.

  /// The op's parameters if it is a `T`, and null otherwise.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&op);
  }

  bool operator==(const Node&) const = default;
};

/// The nodes of a fused group, or the node alone.
[[nodiscard]] std::span<const Node> parts_of(const Node& node);

/// The first part of `node` that is a `T`, or null.
template <class T>
[[nodiscard]] const Node* find_part(const Node& node) {
  for (const Node& part : parts_of(node)) {
    if (part.as<T>() != nullptr) return &part;
  }
  return nullptr;
}

/// The name that kernels register under: "conv", "conv_input_grad", "map", "reduce", "fused"...
[[nodiscard]] std::string_view op_name(const Node& node);
/// The multiply-adds of a convolution or matmul, counted as the direct algorithm does them.
[[nodiscard]] Index multiply_adds(const Node& node);

}  // namespace lamina
