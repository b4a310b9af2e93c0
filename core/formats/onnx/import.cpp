#include "formats/onnx/import.hpp"

#include <algorithm>
#include <ranges>
#include <sstream>

#include <fmt/format.h>

#include "config/keys.hpp"
#include "formats/onnx/metadata.hpp"
#include "formats/onnx/operators.hpp"
#include "graph/require.hpp"

namespace lamina::onnx {
namespace {

constexpr std::size_t most_input_axes = 8;

/// What keeps a file from being imported: each reason once, with all the places that it holds for.
class Problems {
 public:
  void add(const std::string& kind, const std::string& name, const std::string& reason) {
    const auto [entry, is_new] = places_.try_emplace({kind, reason});
    if (is_new) order_.push_back(entry->first);
    entry->second.push_back(fmt::format("\"{}\"", name));
  }

  void add(const Operation& node, const std::string& reason) {
    add(node.type, node.name.empty() ? node.outputs[0] : node.name, reason);
  }

  [[nodiscard]] bool empty() const { return order_.empty(); }

  [[noreturn]] void fail(const std::string& file) const {
    constexpr std::size_t most_named = 8;
    std::string message = file + ": this model cannot be imported:";
    for (const auto& key : order_) {
      const std::span<const std::string> places = places_.at(key);
      const std::size_t named = std::min(places.size(), most_named);
      message += fmt::format("\n  {} {}", key.first, fmt::join(places.first(named), ", "));
      if (named < places.size()) message += fmt::format(" and {} more", places.size() - named);
      message.append(": ").append(key.second);
    }
    throw Error(Fault::data, message);
  }

 private:
  using Key = std::pair<std::string, std::string>;

  std::map<Key, std::vector<std::string>> places_;
  std::vector<Key> order_;
};

std::string unsupported(Type type) { return fmt::format("the type {} is not supported", type_name(type)); }

/// Why an operator does not support an attribute, or nothing if it does.
std::optional<std::string> objection(const Operator& known, const std::string& name, const Attribute& value) {
  if (const auto* tensor = std::get_if<Tensor>(&value); tensor != nullptr && !is_supported(tensor->type))
    return unsupported(tensor->type);
  std::string text;
  if (const auto* number = std::get_if<Index>(&value)) text = std::to_string(*number);
  if (const auto* word = std::get_if<std::string>(&value)) text = *word;
  std::istringstream entries(known.attributes);
  for (std::string entry; entries >> entry;) {
    if (entry == name) return {};
    if (!entry.starts_with(name + "=")) continue;
    std::istringstream choices(entry.substr(name.size() + 1) + "|");
    for (std::string choice; std::getline(choices, choice, '|');) {
      if (choice == text) return {};
    }
    const bool is_type = name == "to" && std::holds_alternative<Index>(value);
    if (is_type) text = type_name(static_cast<Type>(std::get<Index>(value)));
    return fmt::format("{} = {} is not supported", name, text);
  }
  return fmt::format("the attribute {} is not supported", name);
}

/// Each node after those that it reads, and otherwise in the file's order. The format asks for that, but some
/// converters do not keep to it. Nodes in a cycle come last.
std::vector<const Operation*> in_order(const std::vector<Operation>& nodes) {
  std::map<std::string, std::size_t> producers;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& output : nodes[i].outputs) producers.emplace(output, i);
  }
  producers.erase("");
  std::vector<std::vector<std::size_t>> readers(nodes.size());
  std::vector<int> missing(nodes.size());
  std::set<std::size_t> ready;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    for (const std::string& input : nodes[i].inputs) {
      if (!producers.contains(input)) continue;
      readers[producers[input]].push_back(i);
      ++missing[i];
    }
    if (missing[i] == 0) ready.insert(i);
  }
  std::vector<const Operation*> sorted;
  while (!ready.empty()) {
    const std::size_t next = ready.extract(ready.begin()).value();
    sorted.push_back(&nodes[next]);
    for (const std::size_t reader : readers[next]) {
      if (--missing[reader] == 0) ready.insert(reader);
    }
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (missing[i] > 0) sorted.push_back(&nodes[i]);
  }
  return sorted;
}

/// An empty tensor costs the file nothing, however many rows it claims.
void require_modest_if_empty(const Operand& x) {
  constexpr Index most_rows = 1 << 16;
  Shape rows = x.shape;
  if (std::erase(rows, 0) == 0) return;
  require(element_count(rows) <= most_rows, "an empty tensor of shape {} is not supported",
          shape_text(x.shape));
}

/// The part of a graph that its outputs depend on, and what is wrong with it at any size.
class Survey {
 public:
  explicit Survey(const Document& document) : document_(document) {
    for (const Port& output : document.outputs) ++readers_[output.name];
    std::vector<const Operation*> backwards;
    const std::vector<const Operation*> nodes = in_order(document.operations);
    for (const Operation* node : std::views::reverse(nodes)) {
      if (needed_outputs(*node) == 0) continue;
      backwards.push_back(node);
      for (const std::string& input : node->inputs) {
        if (!input.empty()) ++readers_[input];
      }
    }
    for (const Port& port : document.inputs) {
      if (!document.initializers.contains(port.name)) note_input(port);
    }
    if (ports_.empty() && problems_.empty()) problems_.add("graph", "input", "it has none");
    if (document.outputs.empty()) problems_.add("graph", "output", "it has none");
    for (const auto& [name, tensor] : document.initializers) {
      if (readers(name) > 0 && !is_supported(tensor->type))
        problems_.add("tensor", name, unsupported(tensor->type));
    }
    for (const Operation* node : std::views::reverse(backwards)) note_operation(*node);
  }

  [[nodiscard]] const Problems& problems() const { return problems_; }
  [[nodiscard]] const std::vector<ModelInput>& inputs() const { return inputs_; }
  [[nodiscard]] Type input_type() const { return ports_[0]->type; }

  /// Adds what it can to `model`. Nodes that fail go to `problems`, and those that read them are passed over.
  /// Returns the outputs.
  Operands translate(Assembly& model, Problems& problems) const {
    std::map<std::string, Operand> values;
    for (const auto& [name, tensor] : document_.initializers) {
      if (is_supported(tensor->type)) values[name] = {name, tensor->type, tensor->shape, tensor};
    }
    for (std::size_t i = 0; i < ports_.size(); ++i) values[ports_[i]->name] = model.input(i, ports_[i]->type);
    for (const Operation* node : supported_) {
      try {
        translate(*node, model, values, problems.empty());
      } catch (const Error& error) {
        problems.add(*node, error.what());
      }
    }
    Operands outputs;
    for (const Port& port : document_.outputs) {
      if (!problems.empty()) break;
      try {
        require(values.contains(port.name), "nothing gives it");
        model.add_output(outputs.emplace_back(values.at(port.name)), port.name);
      } catch (const Error& error) {
        problems.add("output", port.name, error.what());
      }
    }
    return outputs;
  }

 private:
  [[nodiscard]] int readers(const std::string& name) const {
    const auto found = readers_.find(name);
    return found == readers_.end() ? 0 : found->second;
  }

  /// How many, up to the last that is read.
  [[nodiscard]] std::size_t needed_outputs(const Operation& node) const {
    std::size_t count = node.outputs.size();
    while (count > 0 && readers(node.outputs[count - 1]) == 0) --count;
    return count;
  }

  void note_input(const Port& port) {
    const auto refuse = [&](const std::string& reason) { problems_.add("input", port.name, reason); };
    const std::vector<Dimension> shape = port.shape.value_or(std::vector<Dimension>{});
    if (!is_supported(port.type)) {
      refuse(unsupported(port.type));
      return;
    }
    ModelInput input{.name = inputs_.empty() ? input_name : plain_name(port.name)};
    while (std::ranges::count(inputs_, input.name, &ModelInput::name) > 0) input.name += '_';
    bool fits = !shape.empty() && shape.size() <= most_input_axes;
    for (const Dimension& axis : shape) {
      const auto* extent = std::get_if<Index>(&axis);
      input.extents.push_back(extent != nullptr ? std::optional(*extent) : std::nullopt);
      fits = fits && (extent == nullptr || static_cast<double>(*extent) <= extent_range.high);
    }
    if (!fits) {
      refuse(fmt::format("a shape that is not 1 to {} axes of up to {} is not supported", most_input_axes,
                         extent_range.high));
      return;
    }
    input.batch = input.extents[0];
    input.extents.erase(input.extents.begin());
    inputs_.push_back(std::move(input));
    ports_.push_back(&port);
  }

  void note_operation(const Operation& node) {
    const auto found = operators_.find(node.type);
    if (found == operators_.end()) {
      problems_.add(node, "the operator is not supported");
      return;
    }
    std::vector<std::string> reasons;
    for (const auto& [name, value] : node.attributes) {
      if (auto reason = objection(found->second, name, value)) reasons.push_back(std::move(*reason));
    }
    if (const std::size_t count = needed_outputs(node); count > found->second.most_outputs)
      reasons.push_back(fmt::format("output {} is not supported", count - 1));
    for (const std::string& reason : reasons) problems_.add(node, reason);
    if (reasons.empty()) supported_.push_back(&node);
  }

  void translate(const Operation& node, Assembly& model, std::map<std::string, Operand>& values,
                 bool all_is_well) const {
    Use use{.model = model, .document = document_, .node = node, .outputs = needed_outputs(node)};
    for (const std::string& name : node.inputs) {
      auto& input = use.inputs.emplace_back();
      if (name.empty()) continue;
      require(values.contains(name) || !all_is_well, "nothing before it gives its input \"{}\"", name);
      if (!values.contains(name)) return;
      require_modest_if_empty(input.emplace(values.at(name)));
    }
    model.begin(node, std::ranges::count(document_.outputs, node.outputs[0], &Port::name) > 0);
    Operands results = {operators_.at(node.type).translate(use)};
    results.insert(results.end(), use.later_outputs.begin(), use.later_outputs.end());
    for (std::size_t i = 0; i < use.outputs; ++i) {
      Operand& result = values[node.outputs[i]] = results[i];
      if (result.name.empty()) result.name = node.outputs[i];
      if (readers(node.outputs[i]) > 1) result.lacks_bias = false;
    }
  }

  const Document& document_;
  Operators operators_ = supported_operators();
  std::map<std::string, int> readers_;
  std::vector<ModelInput> inputs_;
  std::vector<const Port*> ports_;  ///< One for each of `inputs_`.
  std::vector<const Operation*> supported_;
  Problems problems_;
};

bool ends_in_softmax(const ModelDescription& description) {
  constexpr std::array keep_scores = {"flatten", "reshape", "view",     "identity",
                                      "cast",    "dropout", "transpose"};
  std::string name = description.outputs[0];
  for (const LayerDescription& layer : std::views::reverse(description.layers)) {
    if (layer.name != name) continue;
    if (std::ranges::count(keep_scores, layer.type) == 0) return layer.type == "softmax";
    name = layer.inputs[0];
  }
  return false;
}

/// One row of several scores for each sample can only be a classifier's.
void recognise_classifier(ModelFile& model, const Operands& outputs) {
  const Shape& shape = outputs[0].shape;
  if (outputs.size() != 1 || shape.size() < 2 || shape[1] < 2 || outputs[0].size() != shape[0] * shape[1])
    return;
  model.task = Setting::map();
  model.task.set("type", Setting::string("classify"));
  if (ends_in_softmax(model.description)) model.task.set("scores", Setting::string("probabilities"));
}

/// Ultralytics' files name their classes and their stride. A table with a field for each class and no more is
/// a plain detector's, and not one with masks or keypoints.
void recognise_detector(ModelFile& model, const Operand& table, const Metadata& metadata) {
  const Index classes = std::ssize(model.classes);
  if (!metadata.contains("stride") || classes == 0 || table.rank() != 3) return;
  const bool has_objectness = table.shape[2] == 5 + classes;
  if (!has_objectness && table.shape[1] != 4 + classes) return;
  model.task = Setting::map();
  model.task.set("type", Setting::string("detect"));
  model.task.set("head", Setting::string(has_objectness ? "yolov5" : "yolov8"));
  set_key(model.preprocessing, {"resize", "fit"}, Setting::string("letterbox"));
  set_key(model.preprocessing, {"resize", "filter"}, Setting::string("plain"));
  set_key(model.preprocessing, {"resize", "fill"}, Setting::number(114.0 / 255));
}

}  // namespace

ModelFile import_document(const Document& document, const std::string& file, const Registry& registry) {
  const Survey survey(document);
  if (survey.inputs().empty()) survey.problems().fail(file);

  // A batch of two shows which axes of extent 1 are the batch. Some files call it open, and yet take only
  // one.
  std::vector<Shapes> trials = trial_batches(survey.inputs(), 2);
  for (Shapes& single : trial_batches(survey.inputs(), 1)) {
    if (std::ranges::count(trials, single) == 0) trials.push_back(std::move(single));
  }
  Problems first;
  for (const Shapes& trial : trials) {
    Problems problems = survey.problems();
    std::optional<Assembly> assembly;
    try {
      assembly.emplace(survey.inputs(), registry, trial);
    } catch (const Error& error) {
      throw Error(Fault::data, file + ": " + error.what());
    }
    const Operands outputs = survey.translate(*assembly, problems);
    if (problems.empty()) {
      ModelFile model = assembly->finish();
      read_metadata(document.metadata, file, model);
      if (model.task.kind == Setting::Kind::null) {
        recognise_classifier(model, outputs);
        recognise_detector(model, outputs[0], document.metadata);
      }
      const bool takes_bytes =
          survey.input_type() == Type::uint8 && model.preprocessing.find("normalize") == nullptr;
      if (takes_bytes) set_key(model.preprocessing, {"normalize", "std"}, Setting::number(1.0 / 255));
      return model;
    }
    if (first.empty()) first = std::move(problems);
    if (!survey.problems().empty()) break;
  }
  first.fail(file);
}

}  // namespace lamina::onnx

namespace lamina {

ModelFile import_onnx(const std::filesystem::path& file, const Registry& registry) {
  return onnx::import_document(onnx::read_document(file), file.string(), registry);
}

}  // namespace lamina
