#pragma once

#include "compile/pieces.hpp"
#include "data/batch.hpp"
#include "model/network.hpp"
#include "verify/compare/comparison.hpp"

namespace lamina::verify {

/// A model's graph, cut into stages, with every value that the reference gave for one batch. For training the
/// graph gives the loss, then the gradients, then the new running statistics; it changes no state.
class Record {
 public:
  /// The reference must outlive it.
  Record(const Recipe& recipe, const Registry& registry, const Batch& batch, bool trains, Engine& reference);

  [[nodiscard]] const Fragment& whole() const { return whole_; }
  [[nodiscard]] Engine& reference() const { return reference_; }
  [[nodiscard]] bool trains() const { return trains_; }
  [[nodiscard]] std::size_t gradient_count() const { return gradient_count_; }

  [[nodiscard]] const std::vector<Stage>& stages() const { return stages_; }
  /// One for each stage. Its results are what other stages read, and the graph's outputs.
  [[nodiscard]] const std::vector<Piece>& stage_pieces() const { return stage_pieces_; }
  [[nodiscard]] std::size_t stage_of(std::size_t node) const { return node_stages_[node]; }
  /// That of its last node that is more than a formula, or else that of its last node.
  [[nodiscard]] std::size_t stage_of(const Piece& piece) const;

  [[nodiscard]] const HostTensor& operator[](const Value& value) const { return *values_[value.id]; }
  /// The largest magnitude among all that a piece reads and makes.
  [[nodiscard]] double peak(const Piece& piece) const;
  /// The piece, with the reference's values for all that it reads. Its values are numbered afresh, since
  /// compiling takes time for every number.
  [[nodiscard]] Fragment fragment(const Piece& piece) const;
  /// What the reference gave for a piece's results, and for the outputs of the whole.
  [[nodiscard]] Results expected(const Piece& piece) const;
  [[nodiscard]] Results expected() const;

 private:
  void run_reference();
  void require_finite() const;
  void find_stages(std::span<const LayerSummary> layers, int first_backward_id);

  Engine& reference_;
  bool trains_;
  std::size_t gradient_count_ = 0;
  Fragment whole_;
  std::unique_ptr<Plan> plan_;              ///< The reference's, which holds most of the values.
  std::vector<const HostTensor*> values_;   ///< By id.
  std::vector<double> peaks_;               ///< By id.
  std::map<int, std::string> state_names_;  ///< By id.
  std::set<int> constants_;
  std::vector<Stage> stages_;
  std::vector<Piece> stage_pieces_;
  std::vector<std::size_t> node_stages_;
};

}  // namespace lamina::verify
