#pragma once

#include <filesystem>
#include <map>
#include <variant>

#include <lamina/error.hpp>

#include "formats/onnx/tensor.hpp"

// An ONNX file as plain structs, so that only codec.cpp needs Protobuf's headers.

namespace lamina::onnx {

/// The first kind stands for those that no supported operator has, such as graphs.
using Attribute = std::variant<std::monostate, Index, float, std::string, Shape, std::vector<float>, Tensor>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

/// A node of the graph.
struct Operation {
  std::string type;  ///< With its domain and a dot before it, unless that is ONNX's own.
  std::string name;
  std::vector<std::string> inputs;  ///< An optional one that is left out has an empty name.
  std::vector<std::string> outputs;
  Attributes attributes;

  [[nodiscard]] bool has(std::string_view attribute) const { return attributes.contains(attribute); }

  /// Throws a data error if it is absent, or of another kind.
  template <class T>
  [[nodiscard]] const T& get(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    const T* value = found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
    if (value != nullptr) return *value;
    throw Error(Fault::data,
                std::string("its attribute ").append(attribute) + " is missing or of the wrong kind");
  }

  template <class T>
  [[nodiscard]] T get_or(std::string_view attribute, const T& fallback) const {
    return has(attribute) ? get<T>(attribute) : fallback;
  }
  [[nodiscard]] Index whole(std::string_view attribute, Index fallback) const {
    return get_or(attribute, fallback);
  }
  [[nodiscard]] bool flag(std::string_view attribute) const { return whole(attribute, 0) != 0; }
  [[nodiscard]] double real(std::string_view attribute, float fallback) const {
    return decimal(get_or(attribute, fallback));
  }
  [[nodiscard]] std::string word(std::string_view attribute, const std::string& fallback) const {
    return get_or(attribute, fallback);
  }

  bool operator==(const Operation&) const = default;
};

/// An extent, or the name of an open one.
using Dimension = std::variant<Index, std::string>;

/// An input or an output of the graph.
struct Port {
  std::string name;
  Type type = Type::float32;
  std::optional<std::vector<Dimension>> shape;
};

struct Document {
  Index opset = 0;
  std::string producer;
  std::map<std::string, std::string> metadata;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::vector<Operation> operations;
  std::map<std::string, std::shared_ptr<const Tensor>> initializers;
};

/// Tensors that are stored in other files must lie in the model's own folder, or below it.
[[nodiscard]] Document read_document(const std::filesystem::path& file);
/// Reads a file that holds one TensorProto, as ONNX's test data do.
[[nodiscard]] Tensor read_tensor_file(const std::filesystem::path& file);
/// Replaces the file atomically. Tensors must be numbers, of the types float, int32 or int64.
void write_document(const std::filesystem::path& file, const Document& document);

}  // namespace lamina::onnx
