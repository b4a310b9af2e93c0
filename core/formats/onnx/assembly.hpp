#pragma once

#include "formats/model_file.hpp"
#include "formats/onnx/document.hpp"
#include "model/network.hpp"

namespace lamina::onnx {

/// A tensor of an ONNX graph: one that is known already, or the output of a layer.
struct Operand {
  std::string name;  ///< The layer's. A known tensor has the file's name for what it was made from.
  Type type = Type::float32;
  Shape shape;  ///< For the trial batch.
  std::shared_ptr<const Tensor> known;
  /// In a file of one batch size, the axis that another size would multiply: the samples are its outermost
  /// factor.
  std::optional<Index> batch_axis;
  bool lacks_bias = false;  ///< Its layer could take one, and has only one reader.
  /// If a reshape made it, and then perhaps a transposition: what was reshaped, and the order of the axes.
  std::shared_ptr<const Operand> unshaped;
  Shape order;

  [[nodiscard]] static Operand of(Tensor tensor, std::string name = {});
  [[nodiscard]] static Operand number(double value) { return of(Tensor::of(Type::float32, {}, {value})); }

  [[nodiscard]] Index rank() const { return std::ssize(shape); }
  [[nodiscard]] Index size() const { return element_count(shape); }
  /// A negative axis counts from the end. Throws for one that it lacks.
  [[nodiscard]] Index axis(Index given) const;
  /// Its value, if it is one known number.
  [[nodiscard]] std::optional<double> lone_number() const;
};

using Operands = std::vector<Operand>;

/// One option of a layer.
struct Option {
  Option(std::string name, const Formula& formula);
  Option(std::string name, const Formulas& formulas);
  Option(std::string name, const Shape& numbers) : Option(std::move(name), formulas_of(numbers)) {}
  Option(std::string name, double number) : Option(std::move(name), Formula(number)) {}
  Option(std::string name, Index number) : Option(std::move(name), Formula::whole(number)) {}
  Option(std::string name, const std::string& text) : key(std::move(name)), value(Setting::string(text)) {}
  Option(std::string name, const char* text) : Option(std::move(name), std::string(text)) {}
  Option(std::string name, bool flag);

  std::string key;
  Setting value;
};

using LayerOptions = std::vector<Option>;
/// A layer's tensors, by their local names.
using Weights = std::vector<std::pair<std::string, Operand>>;

/// A model description under construction. Each layer is tried on one batch as it is added, which checks it
/// and gives the ranks and channels that later ones depend on; other extents are only ever named, in
/// formulas.
///
/// A file of one batch size is *widened* to any: each tensor's batch axis is followed through the layers, and
/// the shapes that the file spells out are scaled along it. That holds until a layer mixes the samples.
class Assembly {
 public:
  Assembly(std::vector<ModelInput> inputs, const Registry& registry, const Shapes& trial);

  [[nodiscard]] Operand input(std::size_t position, Type type) const;
  /// The layers that follow are named after this operation, or after its output.
  void begin(const Operation& operation, bool gives_output);

  /// The result has the type and the batch axis of the first input.
  Operand add(const std::string& type, const Operands& inputs, const LayerOptions& options = {},
              const Weights& weights = {});
  /// For a layer that takes axis 0 as the batch, and works across the others.
  Operand add_per_sample(const std::string& type, const Operand& x, const LayerOptions& options = {},
                         const Weights& weights = {});
  /// For a layer with an `axis` option, along which it works.
  Operand add_along(Index axis, const std::string& type, const Operands& inputs, LayerOptions options = {});
  /// Gives the layer behind `x` this bias, if it lacks one of that form.
  bool add_bias(const Operand& x, const Operand& bias);

  /// What the file's own batch size makes of an axis.
  [[nodiscard]] Formula extent(const Operand& x, Index axis) const;
  [[nodiscard]] Formulas extents(const Operand& x) const;
  /// An extent of the file's along a batch axis, for any batch.
  [[nodiscard]] Formula widened(const Formula& extent) const;
  /// Whether axis 0 of `x` is the batch and no more, in a file that is being widened.
  [[nodiscard]] bool leads_with_batch(const Operand& x) const;
  /// The formula's value for the trial batch.
  [[nodiscard]] double tried(const Formula& formula) const;
  [[nodiscard]] Shape tried(const Formulas& formulas) const;

  /// Notes that a layer combines or rearranges the positions of these axes.
  void works_along(const Operand& x, const Shape& axes);
  /// The batch axis of a result of this rank to which the operands broadcast.
  [[nodiscard]] std::optional<Index> common_batch_axis(const Operands& operands, Index rank);
  /// The batch axis of `x` under another shape.
  [[nodiscard]] std::optional<Index> batch_axis_as(const Operand& x, const Shape& shape);
  void mixes_samples() { widens_ = false; }

  void add_output(const Operand& x, const std::string& name);
  [[nodiscard]] ModelFile finish();

 private:
  Operand append(LayerDescription layer, const Weights& weights);
  /// The same tensor as a layer's output.
  Operand running(const Operand& x);
  void drop_unread_rearrangements();
  std::string unused_name(const std::string& wanted);
  /// The earlier layer that has the same weights from the same tensors of the file, if any.
  std::string owner_of(const LayerDescription& layer, const Weights& weights);

  ModelFile model_;
  Shapes trial_;
  NetworkBuilder builder_;
  bool widens_;
  const Operation* operation_ = nullptr;
  std::string base_name_;
  std::set<std::string> names_ = {input_name};
  std::map<std::string, int> last_numbers_;
  std::map<std::shared_ptr<const Tensor>, Operand> running_;
  std::map<std::vector<std::string>, std::string> owners_;
};

/// Keeps to the characters that are safe in names of layers, formulas and patterns.
[[nodiscard]] std::string plain_name(std::string_view name);

}  // namespace lamina::onnx
