#include "formats/onnx/codec.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include <onnx/onnx_pb.h>

#include "formats/files.hpp"
#include "graph/require.hpp"

namespace lamina::onnx {
namespace {

namespace fs = std::filesystem;
namespace proto = ::onnx;

/// Protobuf's limit for one message.
constexpr Index largest_file = std::numeric_limits<int>::max();
constexpr int most_axes = 32;

template <class T>
double load(const char* bytes, Index offset) {
  T element;
  std::memcpy(&element, bytes + offset * Index{sizeof element}, sizeof element);
  return static_cast<double>(element);
}

template <DType dtype>
double load_short_float(const char* bytes, Index offset) {
  return load_element(dtype, reinterpret_cast<const std::byte*>(bytes), offset);
}

struct Encoding {
  Type type;
  Index bytes;
  double (*load)(const char*, Index);
};

constexpr auto encodings = std::to_array<Encoding>({
    {Type::float32, 4, load<float>},
    {Type::float64, 8, load<double>},
    {Type::float16, 2, load_short_float<DType::f16>},
    {Type::bfloat16, 2, load_short_float<DType::bf16>},
    {Type::boolean, 1, load<std::uint8_t>},
    {Type::uint8, 1, load<std::uint8_t>},
    {Type::int8, 1, load<std::int8_t>},
    {Type::int32, 4, load<std::int32_t>},
    {Type::int64, 8, load<std::int64_t>},
    {Type::uint32, 4, load<std::uint32_t>},
    {Type::uint64, 8, load<std::uint64_t>},
});

Type type_of(int number) { return static_cast<Type>(std::clamp(number, 0, 255)); }

/// Appends the first `bytes` bytes of each element. A field's elements may be wider than the tensor's, and
/// on a little-endian machine those are the ones that count.
template <class Field>
void append_narrowed(std::string& raw, const Field& field, Index bytes) {
  for (const auto& element : field)
    raw.append(reinterpret_cast<const char*>(&element), std::min<std::size_t>(bytes, sizeof element));
}

Index byte_number(const std::string& text) {
  Index number = -1;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc{} && *end == 0 && number >= 0, "\"{}\" is no number of bytes", text);
  return number;
}

std::string external_bytes(const proto::TensorProto& tensor, const fs::path& model, Index bytes) {
  std::map<std::string, std::string> keys = {{"offset", "0"}, {"length", std::to_string(bytes)}};
  for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
  const std::string& location = keys["location"];
  const fs::path folder = fs::canonical(fs::absolute(model).parent_path());
  std::error_code failure;
  const fs::path file = fs::canonical(folder / location, failure);
  require(!failure, "its data file \"{}\" cannot be opened: {}", location, failure.message());
  const bool inside = std::ranges::mismatch(folder, file).in1 == folder.end();
  require(inside && fs::path(location).is_relative(), "its data file \"{}\" is not inside the model's folder",
          location);
  const Index offset = byte_number(keys["offset"]);
  require(byte_number(keys["length"]) == bytes, "it has {} bytes, but needs {}", keys["length"], bytes);
  require(offset <= InputFile(file).remaining() - bytes, "its data file \"{}\" is too short", location);
  std::string raw(bytes, 0);
  require(std::ifstream(file, std::ios::binary).seekg(offset).read(raw.data(), bytes).good(),
          "its data file \"{}\" cannot be read", location);
  return raw;
}

/// It takes the bytes out of `stored`, so that the weights are not in memory twice.
Tensor decode(proto::TensorProto& stored, const fs::path& model) {
  require(stored.dims_size() <= most_axes, "it has more than {} axes", most_axes);
  Tensor tensor{type_of(stored.data_type()), {stored.dims().begin(), stored.dims().end()}};
  const Index count = tensor.size();
  const auto* encoding = std::ranges::find(encodings, tensor.type, &Encoding::type);
  if (encoding == encodings.end()) return tensor;

  const Index bytes = count * encoding->bytes;
  std::string raw = stored.data_location() == proto::TensorProto::EXTERNAL
                        ? external_bytes(stored, model, bytes)
                        : std::move(*stored.mutable_raw_data());
  append_narrowed(raw, stored.float_data(), encoding->bytes);
  append_narrowed(raw, stored.double_data(), encoding->bytes);
  append_narrowed(raw, stored.int32_data(), encoding->bytes);
  append_narrowed(raw, stored.int64_data(), encoding->bytes);
  append_narrowed(raw, stored.uint64_data(), encoding->bytes);
  require(std::ssize(raw) == bytes, "it has {} bytes, but needs {}", raw.size(), bytes);

  tensor.reals.resize(count);
  if (tensor.type == Type::float32) {
    std::ranges::copy(raw, reinterpret_cast<char*>(tensor.reals.data()));
    return tensor;
  }
  bool fits_floats = true;
  for (Index i = 0; i < count; ++i) {
    const double element = encoding->load(raw.data(), i);
    tensor.reals[i] = static_cast<float>(element);
    fits_floats = fits_floats && tensor.reals[i] == element;
  }
  if (fits_floats || is_real(tensor.type)) return tensor;
  Formulas elements(count);
  for (Index i = 0; i < count; ++i) elements[i] = encoding->load(raw.data(), i);
  return Tensor::of(tensor.type, tensor.shape, std::move(elements));
}

Tensor read_tensor(proto::TensorProto& stored, const fs::path& model) {
  try {
    return decode(stored, model);
  } catch (const Error& error) {
    throw Error(Fault::data,
                fmt::format("{}: tensor \"{}\": {}", model.string(), stored.name(), error.what()));
  }
}

Attribute read_attribute(proto::AttributeProto& stored, const fs::path& model) {
  switch (stored.type()) {
    case proto::AttributeProto::INT:
      return Index{stored.i()};
    case proto::AttributeProto::FLOAT:
      return stored.f();
    case proto::AttributeProto::STRING:
      return stored.s();
    case proto::AttributeProto::INTS:
      return Shape(stored.ints().begin(), stored.ints().end());
    case proto::AttributeProto::FLOATS:
      return std::vector<float>(stored.floats().begin(), stored.floats().end());
    case proto::AttributeProto::TENSOR:
      return read_tensor(*stored.mutable_t(), model);
    default:
      return {};
  }
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

Operation read_operation(proto::NodeProto& node, const fs::path& model) {
  Operation operation{is_standard(node.domain()) ? node.op_type() : node.domain() + "." + node.op_type(),
                      node.name(),
                      {node.input().begin(), node.input().end()},
                      {node.output().begin(), node.output().end()}};
  for (proto::AttributeProto& attribute : *node.mutable_attribute())
    operation.attributes[attribute.name()] = read_attribute(attribute, model);
  return operation;
}

Port read_port(const proto::ValueInfoProto& value) {
  const auto& tensor = value.type().tensor_type();
  Port port{value.name(), type_of(tensor.elem_type())};
  if (!tensor.has_shape()) return port;
  auto& shape = port.shape.emplace();
  for (const auto& axis : tensor.shape().dim()) {
    // Some exporters write an open extent as -1 or 0.
    shape.push_back(axis.dim_value() > 0 ? Dimension(Index{axis.dim_value()}) : Dimension(axis.dim_param()));
  }
  return port;
}

template <class Message>
Message parse(const fs::path& path) {
  const InputFile file(path);
  if (file.remaining() > largest_file) file.fail("an ONNX file holds at most 2 GiB");
  Message message;
  std::ifstream stream(path, std::ios::binary);
  if (!message.ParseFromIstream(&stream)) {
    file.fail("it is not an ONNX file, or it is damaged or cut short");
  }
  return message;
}

void write_tensor(const Tensor& tensor, proto::TensorProto& stored) {
  stored.set_data_type(static_cast<int>(tensor.type));
  for (const Index extent : tensor.shape) stored.add_dims(extent);
  if (tensor.type == Type::float32) {
    stored.set_raw_data(tensor.reals.data(), tensor.reals.size() * sizeof(float));
  } else {
    append_narrowed(*stored.mutable_raw_data(), whole_numbers(tensor.elements()),
                    std::ranges::find(encodings, tensor.type, &Encoding::type)->bytes);
  }
}

struct AttributeWriter {
  proto::AttributeProto* stored;

  proto::AttributeProto::AttributeType operator()(std::monostate /*none*/) const { return stored->type(); }
  auto operator()(Index value) const {
    stored->set_i(value);
    return proto::AttributeProto::INT;
  }
  auto operator()(float value) const {
    stored->set_f(value);
    return proto::AttributeProto::FLOAT;
  }
  auto operator()(const std::string& value) const {
    stored->set_s(value);
    return proto::AttributeProto::STRING;
  }
  auto operator()(const Shape& values) const {
    stored->mutable_ints()->Add(values.begin(), values.end());
    return proto::AttributeProto::INTS;
  }
  auto operator()(const std::vector<float>& values) const {
    stored->mutable_floats()->Add(values.begin(), values.end());
    return proto::AttributeProto::FLOATS;
  }
  auto operator()(const Tensor& value) const {
    write_tensor(value, *stored->mutable_t());
    return proto::AttributeProto::TENSOR;
  }
};

void write_operation(const Operation& operation, proto::NodeProto& node) {
  node.set_op_type(operation.type);
  node.set_name(operation.name);
  for (const std::string& input : operation.inputs) node.add_input(input);
  for (const std::string& output : operation.outputs) node.add_output(output);
  for (const auto& [name, value] : operation.attributes) {
    proto::AttributeProto* stored = node.add_attribute();
    stored->set_name(name);
    stored->set_type(std::visit(AttributeWriter{stored}, value));
  }
}

void write_port(const Port& port, proto::ValueInfoProto& value) {
  value.set_name(port.name);
  auto& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int>(port.type));
  if (!port.shape) return;
  auto& shape = *tensor.mutable_shape();
  for (const Dimension& axis : *port.shape) {
    if (const auto* extent = std::get_if<Index>(&axis)) {
      shape.add_dim()->set_dim_value(*extent);
    } else {
      shape.add_dim()->set_dim_param(std::get<std::string>(axis));
    }
  }
}

Document read_model(const fs::path& file) {
  auto model = parse<proto::ModelProto>(file);
  Document document{.producer = model.producer_name()};
  for (const auto& set : model.opset_import()) {
    if (is_standard(set.domain())) document.opset = set.version();
  }
  if (!model.has_graph() || model.opset_import().empty()) {
    throw Error(Fault::data, file.string() + ": it is not an ONNX model, since it has no graph or no opset");
  }
  for (const auto& entry : model.metadata_props()) document.metadata[entry.key()] = entry.value();
  proto::GraphProto& graph = *model.mutable_graph();
  for (proto::TensorProto& tensor : *graph.mutable_initializer())
    document.initializers[tensor.name()] = std::make_shared<Tensor>(read_tensor(tensor, file));
  for (const auto& input : graph.input()) document.inputs.push_back(read_port(input));
  for (const auto& output : graph.output()) document.outputs.push_back(read_port(output));
  for (proto::NodeProto& node : *graph.mutable_node())
    document.operations.push_back(read_operation(node, file));
  return document;
}

Tensor read_lone_tensor(const fs::path& file) {
  auto stored = parse<proto::TensorProto>(file);
  return read_tensor(stored, file);
}

void write_model(const fs::path& file, const Document& document) {
  proto::ModelProto model;
  model.set_ir_version(8);
  model.set_producer_name(document.producer);
  model.add_opset_import()->set_version(document.opset);
  for (const auto& [key, value] : document.metadata) {
    auto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  proto::GraphProto& graph = *model.mutable_graph();
  graph.set_name("model");
  for (const Port& input : document.inputs) write_port(input, *graph.add_input());
  for (const Port& output : document.outputs) write_port(output, *graph.add_output());
  for (const Operation& operation : document.operations) write_operation(operation, *graph.add_node());
  for (const auto& [name, tensor] : document.initializers) {
    proto::TensorProto& stored = *graph.add_initializer();
    stored.set_name(name);
    write_tensor(*tensor, stored);
  }
  require(model.ByteSizeLong() <= largest_file, "{}: an ONNX file holds at most 2 GiB", file.string());
  write_atomically(file, model.SerializeAsString());
}

}  // namespace
}  // namespace lamina::onnx

const lamina::onnx::Codec lamina_onnx_codec = {lamina::onnx::read_model, lamina::onnx::read_lone_tensor,
                                               lamina::onnx::write_model};
