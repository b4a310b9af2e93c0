#pragma once

#include "formats/onnx/document.hpp"
#include "model/network.hpp"

namespace lamina::onnx {

inline constexpr Index written_opset = 17;

/// The operations of an ONNX graph, as they are written for one network, a layer at a time. Tensors are known
/// by their names in the file.
class Writer {
 public:
  using Names = std::vector<std::string>;

  /// The network must outlive it.
  Writer(const ModelDescription& description, const Network& network);

  /// What follows is named after this layer.
  void begin(const LayerDescription& layer);
  /// `result` is the layer's output, and takes its name.
  void end(const std::string& result, const Value& output);
  /// Without the weights, and without what the outputs do not need.
  [[nodiscard]] Document finish();

  /// Returns the name of the output.
  std::string add(const std::string& type, Names inputs, Attributes attributes = {});
  std::string constant(Tensor tensor);
  std::string integers(const Shape& numbers) {
    return constant(Tensor::list(Type::int64, formulas_of(numbers)));
  }
  std::string real(double number) { return constant(Tensor::of(Type::float32, {}, {number})); }
  /// One of the current layer's tensors, by its local name. Empty if it has no such tensor.
  [[nodiscard]] std::string weight(const std::string& local) const;

  [[nodiscard]] std::string name_of(const Value& value);
  void bind(const Value& value, const std::string& name) { values_[value.id] = name; }

  std::string cast(const std::string& x, Type type) {
    return add("Cast", {x}, {{"to", static_cast<Index>(type)}});
  }
  /// One of a formula's functions, on floats.
  std::string call(const std::string& function, Names operands);
  /// As floats. Its sizes are looked up when the file runs.
  std::string computed(const Formula& formula, const Names& inputs = {});
  /// A list of int64, or of floats.
  std::string list(const Formulas& formulas, Type type = Type::int64);
  /// The shape as a list, whose first extent follows the batch if it is the same.
  std::string shape_like(const Shape& shape);

 private:
  std::string unused_name(const std::string& wanted);
  void drop_unneeded();

  const ModelDescription& description_;
  const Network& network_;
  Document document_{.opset = written_opset, .producer = "lamina"};
  const LayerDescription* layer_ = nullptr;
  std::size_t first_operation_ = 0;  ///< Of the current layer.
  std::set<std::string> taken_;
  std::map<int, std::string> values_;
  std::map<std::string, std::string> layers_;
  std::map<std::string, std::string> conditions_;  ///< The bool behind each float that a comparison gave.
};

/// Writes ops of the graph one by one. Throws a usage error for one that ONNX has no equal of.
void write_nodes(Writer& writer, std::span<const Node> nodes);

/// The convolution, its transpose or the pool of `node` as one operation. The attributes override its own.
std::string write_convolution(Writer& writer, const Node& node, const std::string& bias,
                              Attributes attributes);
std::string write_pool(Writer& writer, const Node& node, Attributes attributes);

/// One layer of the network that is being written.
struct WrittenLayer {
  const LayerDescription& description;
  Options options;  ///< With the sizes of this network in place of formulas.
  std::span<const Node> nodes;
  std::vector<Value> inputs;
  Value output;
};

/// The operators that ONNX has for a layer, where there are some. Otherwise its ops one by one.
std::string write_layer(Writer& writer, WrittenLayer& layer);

}  // namespace lamina::onnx
