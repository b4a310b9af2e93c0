#include "verify/graph_json.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "graph/require.hpp"

namespace lamina {
namespace {

using Json = nlohmann::json;

// Enumerations are stored by name, so that their order is free to change.
constexpr auto names_of(DType /*kind*/) {
  return std::array{"f32", "f16", "bf16", "i32", "u32", "u8", "bit"};
}
constexpr auto names_of(PoolKind /*kind*/) { return std::array{"max", "average"}; }
constexpr auto names_of(Interpolation /*kind*/) { return std::array{"floor", "ceil", "linear"}; }
constexpr auto names_of(Reducer /*kind*/) { return std::array{"none", "sum", "max", "argmax"}; }
constexpr auto names_of(Opcode /*kind*/) {
  return std::array{"input",      "constant", "coordinate", "index",  "negate",  "abs", "floor",
                    "sqrt",       "exp",      "log",        "tanh",   "sigmoid", "erf", "uniform",
                    "add",        "subtract", "multiply",   "divide", "min",     "max", "less",
                    "less_equal", "equal",    "add_words",  "hash",   "select"};
}
static_assert(names_of(Opcode{}).size() == static_cast<std::size_t>(Opcode::select) + 1);

template <class T>
concept Named = std::is_enum_v<T> && requires(T value) { names_of(value); };

}  // namespace
}  // namespace lamina

template <lamina::Named T>
struct nlohmann::adl_serializer<T> {
  static void to_json(json& text, T value) {
    text = lamina::names_of(value).at(static_cast<std::size_t>(value));
  }
  static void from_json(const json& text, T& value) {
    const auto names = lamina::names_of(T{});
    const auto position = std::ranges::find(names, text.get<std::string>()) - names.begin();
    lamina::require(position < std::ssize(names), "unknown name {}", text.dump());
    value = static_cast<T>(position);
  }
};

/// As a string, since JSON's numbers lack infinities.
template <>
struct nlohmann::adl_serializer<float> {
  static void to_json(json& text, float value) { text = fmt::format("{}", value); }
  static void from_json(const json& text, float& value) {
    value = std::strtof(text.get<std::string>().c_str(), nullptr);
  }
};

namespace lamina {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Value, id, dtype, shape)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NamedValue, name, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Constant, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Window, kernel, stride, dilation, pad_before, pad_after)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Conv, window, groups)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvInputGrad, conv)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvWeightGrad, conv)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Matmul, transpose_a, transpose_b)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Pool, kind, window, adaptive, count_padding)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PoolGrad, pool)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resample, interpolation, scale, offset)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ResampleGrad, resample)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Instruction, opcode, operands, argument, constant)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Program, instructions, results)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Map, domain, program, reducers, axes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyLoop, extent, source_axis, source_step, target_axis, target_step)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyRegion, input, source_origin, target_origin, loops)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Copy, regions, fill)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Gather, axis)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GatherGrad, gather)

namespace {

template <class T>
concept Stored = requires(Json json, T op) { to_json(json, op); };

/// One of each op that a case may hold.
std::vector<Op> blank_ops() {
  return {Conv{},         ConvInputGrad{}, ConvWeightGrad{}, Matmul{}, Pool{},       PoolGrad{}, Resample{},
          ResampleGrad{}, Map{},           Copy{},           Gather{}, GatherGrad{}, Reshape{}};
}

/// A map that reduces is stored as a map.
std::string kind_of(const Op& op) {
  return std::string(op_name({std::holds_alternative<Map>(op) ? Map{} : op}));
}

Json node_json(const Node& node) {
  Json json = {
      {"op", kind_of(node.op)}, {"layer", node.layer}, {"inputs", node.inputs}, {"outputs", node.outputs}};
  std::visit(
      [&]<class T>(const T& op) {
        if constexpr (Stored<T>) json["options"] = op;
      },
      node.op);
  return json;
}

Node read_node(const Json& json) {
  const std::vector<Op> ops = blank_ops();
  const auto blank = std::ranges::find(ops, json.at("op").get<std::string>(), kind_of);
  require(blank != ops.end(), "unknown op {}", json.at("op").dump());
  Node node{*blank, json.at("inputs"), json.at("outputs"), json.at("layer")};
  std::visit(
      [&]<class T>(T& op) {
        if constexpr (Stored<T>) json.at("options").get_to(op);
      },
      node.op);
  return node;
}

/// Checks that each value is made once, before it is read, and counts them.
void link(Graph& graph) {
  constexpr int most_values = 1 << 24;
  std::map<int, Value> made;
  const auto make = [&](const Value& value) {
    require(
        value.id >= 0 && value.id < most_values && value.size() > 0 && made.emplace(value.id, value).second,
        "tensor {} is not valid", value.id);
    graph.value_count = std::max(graph.value_count, value.id + 1);
  };
  const auto read = [&](const Value& value) {
    const auto found = made.find(value.id);
    require(found != made.end() && found->second.shape == value.shape && found->second.dtype == value.dtype,
            "nothing makes tensor {}", value.id);
  };
  for (const NamedValue& input : graph.inputs) make(input.value);
  for (const NamedValue& state : graph.states) make(state.value);
  for (const Constant& constant : graph.constants) make(constant.value);
  for (const Node& node : graph.nodes) {
    require(!node.outputs.empty(), "a node has no output");
    std::ranges::for_each(node.inputs, read);
    std::ranges::for_each(node.outputs, make);
  }
  require(!graph.outputs.empty(), "it has no output");
  for (const NamedValue& output : graph.outputs) read(output.value);
}

}  // namespace

std::string verify::graph_json(const Graph& graph) {
  Json json = {{"inputs", graph.inputs},
               {"states", graph.states},
               {"constants", graph.constants},
               {"nodes", Json::array()},
               {"outputs", graph.outputs}};
  for (const Node& node : graph.nodes) json["nodes"].push_back(node_json(node));
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

Graph verify::graph_from_json(const std::string& text) {
  const Json json = Json::parse(text);
  Graph graph{.inputs = json.at("inputs"),
              .states = json.at("states"),
              .constants = json.at("constants"),
              .outputs = json.at("outputs")};
  for (const Json& node : json.at("nodes")) graph.nodes.push_back(read_node(node));
  link(graph);
  return graph;
}

}  // namespace lamina
