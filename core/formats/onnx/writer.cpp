#include "formats/onnx/writer.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/core.h>

namespace lamina::onnx {

Writer::Writer(const ModelDescription& description, const Network& network)
    : description_(description), network_(network) {
  for (const auto& [name, value] : network.graph.states) bind(value, unused_name(name));
  for (std::size_t i = 0; i < description.inputs.size(); ++i) {
    const std::string& name = description.inputs[i].name;
    bind(network.graph.inputs[i].value, layers_[name] = unused_name(name));
    document_.inputs.push_back({layers_[name]});
  }
}

void Writer::begin(const LayerDescription& layer) {
  layer_ = &layer;
  first_operation_ = document_.operations.size();
}

void Writer::end(const std::string& result, const Value& output) {
  auto& operations = document_.operations;
  const bool is_last = operations.size() > first_operation_ && operations.back().outputs[0] == result;
  if (!is_last && std::ranges::count(description_.outputs, layer_->name) == 0) {
    bind(output, layers_[layer_->name] = result);
    return;
  }
  if (!is_last) add("Identity", {result});
  Operation& last = operations.back();
  last.name = last.outputs[0] = layers_[layer_->name] = unused_name(layer_->name);
  bind(output, last.name);
}

Document Writer::finish() {
  for (const std::string& output : description_.outputs) document_.outputs.push_back({layers_.at(output)});
  drop_unneeded();
  return std::move(document_);
}

void Writer::drop_unneeded() {
  std::set<std::string> needed;
  for (const Port& output : document_.outputs) needed.insert(output.name);
  for (const Operation& operation : std::views::reverse(document_.operations)) {
    if (needed.contains(operation.outputs[0]))
      needed.insert(operation.inputs.begin(), operation.inputs.end());
  }
  std::erase_if(document_.operations,
                [&](const Operation& operation) { return !needed.contains(operation.outputs[0]); });
  std::erase_if(document_.initializers, [&](const auto& entry) { return !needed.contains(entry.first); });
}

std::string Writer::unused_name(const std::string& wanted) {
  std::string name = wanted;
  for (int number = 1; !taken_.insert(name).second; ++number) name = fmt::format("{}_{}", wanted, number);
  return name;
}

std::string Writer::add(const std::string& type, Names inputs, Attributes attributes) {
  while (!inputs.empty() && inputs.back().empty()) inputs.pop_back();
  std::string name = unused_name(fmt::format("{}/{}", layer_->name, type));
  document_.operations.push_back({type, name, std::move(inputs), {name}, std::move(attributes)});
  return name;
}

std::string Writer::constant(Tensor tensor) {
  std::string name = unused_name(layer_->name + "/constant");
  document_.initializers[name] = std::make_shared<const Tensor>(std::move(tensor));
  return name;
}

std::string Writer::weight(const std::string& local) const {
  const std::string name = (layer_->share.empty() ? layer_->name : layer_->share) + "." + local;
  return std::ranges::count(network_.graph.states, name, &NamedValue::name) > 0 ? name : "";
}

std::string Writer::name_of(const Value& value) {
  if (const auto found = values_.find(value.id); found != values_.end()) return found->second;
  const auto fixed = std::ranges::find(network_.graph.constants, value, &Constant::value);
  if (fixed == network_.graph.constants.end()) throw Error(Fault::usage, "it draws random numbers");
  Formulas elements(value.size());
  for (Index i = 0; i < std::ssize(elements); ++i) elements[i] = fixed->contents.at(i);
  const Type type = value.dtype == DType::i32 ? Type::int32 : Type::float32;
  return values_[value.id] = constant(Tensor::of(type, value.shape, std::move(elements)));
}

std::string Writer::call(const std::string& function, Names operands) {
  static const std::map<std::string, std::string> comparisons = {
      {"equal", "Equal"}, {"less", "Less"}, {"less_equal", "LessOrEqual"}};
  static const std::map<std::string, std::string> renamed = {
      {"+", "Add"}, {"-", "Sub"}, {"*", "Mul"}, {"/", "Div"}, {"negative", "Neg"}};
  if (function == "float") return operands[0];
  if (function == "trunc") return add("Mul", {add("Sign", operands), add("Floor", {add("Abs", operands)})});
  if (comparisons.contains(function)) {
    const std::string condition = add(comparisons.at(function), std::move(operands));
    return conditions_.emplace(cast(condition, Type::float32), condition).first->first;
  }
  if (function == "where") {
    operands[0] =
        conditions_.contains(operands[0]) ? conditions_.at(operands[0]) : cast(operands[0], Type::boolean);
  }
  std::string type = renamed.contains(function) ? renamed.at(function) : function;
  type[0] = static_cast<char>(std::toupper(type[0]));
  return add(type, std::move(operands));
}

std::string Writer::computed(const Formula& formula, const Names& inputs) {
  if (const std::optional<double> number = formula.number()) return real(*number);
  if (formula.kind() == Formula::Kind::input) return inputs.at(formula.index());
  if (formula.kind() == Formula::Kind::size) {
    const std::string axis = constant(Tensor::of(Type::int64, {}, {Formula::whole(formula.index())}));
    return cast(add("Gather", {add("Shape", {layers_.at(formula.name())}), axis}), Type::float32);
  }
  Names operands;
  for (const Formula& operand : formula.operands()) operands.push_back(computed(operand, inputs));
  return call(formula.name(), std::move(operands));
}

std::string Writer::list(const Formulas& formulas, Type type) {
  if (are_numbers(formulas)) return constant(Tensor::list(type, formulas));
  Names parts;
  for (const Formula& formula : formulas) {
    if (formula.number()) {
      parts.push_back(list({formula}, type));
    } else if (formula.kind() == Formula::Kind::size && type == Type::int64) {
      parts.push_back(
          add("Gather", {add("Shape", {layers_.at(formula.name())}), integers({formula.index()})}));
    } else {
      const std::string one = add("Unsqueeze", {computed(formula), integers({0})});
      parts.push_back(type == Type::float32 ? one : cast(one, type));
    }
  }
  return parts.size() == 1 ? parts[0] : add("Concat", std::move(parts), {{"axis", Index{0}}});
}

std::string Writer::shape_like(const Shape& shape) {
  Formulas extents = formulas_of(shape);
  if (!shape.empty() && shape[0] == network_.graph.inputs[0].value.shape[0]) {
    extents[0] = Formula::size(description_.inputs[0].name, 0);
  }
  return list(extents);
}

}  // namespace lamina::onnx
