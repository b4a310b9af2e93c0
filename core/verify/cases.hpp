#pragma once

#include "verify/trial.hpp"

// The conformance cases. Each must hold for any seed on any correct backend, so none may hang on a
// rounding: comparisons, maxima and narrow types get operands that are exact or clear of a tie.

namespace lamina::verify {

using BuildCase = std::function<void(Trial&)>;

class CaseTable {
 public:
  /// The quick cases, and the long ones too if asked. The seed picks the random shapes.
  CaseTable(std::uint64_t seed, bool long_set);

  /// A name that is there already adds nothing.
  void add(const std::string& name, BuildCase build);
  /// Adds a case twice: as it is, and with its activations coming out of a convolution.
  void add_in_both_layouts(const std::string& name, const BuildCase& build);

  /// A random number from `least` to `most`.
  [[nodiscard]] Index pick(Index least, Index most);
  [[nodiscard]] Index pick_from(const Shape& choices);

  [[nodiscard]] const std::map<std::string, BuildCase>& cases() const { return cases_; }

 private:
  std::map<std::string, BuildCase> cases_;
  std::mt19937_64 bits_;
};

/// For names: "2x3x5", or "scalar".
[[nodiscard]] std::string compact_text(const Shape& shape);
/// For names: "k3x3 s2x2 p1x1", without what is at its default.
[[nodiscard]] std::string compact_text(const Window& window);

void add_conv_cases(CaseTable& table);
void add_benchmark_conv_cases(CaseTable& table);
void add_matmul_cases(CaseTable& table);
void add_pool_cases(CaseTable& table);
void add_resample_cases(CaseTable& table);
void add_map_cases(CaseTable& table);
void add_reduce_cases(CaseTable& table);
void add_copy_cases(CaseTable& table);
void add_gather_cases(CaseTable& table);
void add_chain_cases(CaseTable& table);
void add_activation_cases(CaseTable& table);

/// Every element type, and a range that shows its limits.
inline constexpr std::array<std::pair<DType, Interval>, 7> element_types = {{{DType::f32, {-300, 300}},
                                                                             {DType::f16, {-300, 300}},
                                                                             {DType::bf16, {-300, 300}},
                                                                             {DType::i32, {-60000, 60000}},
                                                                             {DType::u32, {0, 60000}},
                                                                             {DType::u8, {0, 256}},
                                                                             {DType::bit, {0, 2, true}}}};

}  // namespace lamina::verify
