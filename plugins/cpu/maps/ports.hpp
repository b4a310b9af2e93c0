#pragma once

#include "maps/simple_map.hpp"
#include "maps/strip_map.hpp"

// Convolutions and pools touch activations only through these, a few channels-last pixels at a time. A map
// that is fused before or after the kernel runs here, on data that is in the first-level cache anyway.

namespace lamina::cpu {

/// Whether every map of `node` can run in a port, on one of `inputs` or on `result`.
[[nodiscard]] bool ports_cover(const Node& node, const std::vector<Value>& inputs, const Value* result);

/// The extents of an activation, with missing spatial axes as leading ones.
struct Extents {
  Index images = 1;
  Index channels = 1;
  std::array<Index, 3> space = {1, 1, 1};

  Extents() = default;
  explicit Extents(const Shape& shape);

  [[nodiscard]] Index height() const { return space[1]; }
  [[nodiscard]] Index width() const { return space[2]; }
  /// The number of the first pixel in a row.
  [[nodiscard]] Index row_start(Index image, Index z, Index y) const {
    return ((image * space[0] + z) * space[1] + y) * space[2];
  }
};

class Port {
 public:
  [[nodiscard]] const Extents& extents() const { return extents_; }

  /// The port's map, if it is so simple that the kernel may apply it and use the tensor itself, for any of
  /// the pixels, in place of `read` or `write`. Its addresses hold from `begin` on. A Reader's adds no
  /// tensor.
  [[nodiscard]] const Epilogue* epilogue() const { return simple_ ? &simple_->epilogue() : nullptr; }
  /// Whether there is no map at all, and the tensor is stored as this type.
  [[nodiscard]] bool is_bare(DType stored = DType::f32) const {
    return simple_ && simple_->is_identity() && epilogue()->tensor.stored == stored;
  }
  /// A bare port's tensor, from `begin` on. Nothing after its end may be touched.
  template <class T = float>
  [[nodiscard]] T* in_place() const {
    return epilogue()->tensor.as<T>();
  }

  void begin(const Arguments& arguments);
  void anticipate(Range pixels, Prefetch& prefetch) const { map_.anticipate(elements(pixels), prefetch); }

 protected:
  Port(const Node& map, const Node& outer, Sweep sweep, const CpuDevice& device);

  [[nodiscard]] Range elements(Range pixels) const {
    return {pixels.begin * extents_.channels, pixels.end * extents_.channels};
  }

  Extents extents_;
  std::unique_ptr<SimpleMap> simple_;
  StripMap map_;
};

class Reader : public Port {
 public:
  Reader(const Node& outer, const Value& input, const CpuDevice& device);

  void read(Index worker, Range pixels, float* target) { map_.sweep(worker, elements(pixels), target); }
  /// Reads some columns of one row. Whatever lies outside the tensor is zero.
  void read_padded(Index worker, Index image, Index z, Index y, Range columns, float* target);
};

class Writer : public Port {
 public:
  Writer(const Node& outer, const Value& result, const CpuDevice& device);

  /// Each pixel must be written once in a run.
  void write(Index worker, Range pixels, float* source) { map_.sweep(worker, elements(pixels), source); }
  void end() { map_.end(); }
};

}  // namespace lamina::cpu
