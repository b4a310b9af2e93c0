#pragma once

#include "data/batch.hpp"
#include "verify/compare/comparison.hpp"

namespace lamina::verify {

/// Reads both sets of outputs as the recipe's task does, and says whether a top class or a box differs.
[[nodiscard]] Answers compare_answers(const Recipe& recipe, const Batch& batch, const Results& actual,
                                      const Results& expected);

}  // namespace lamina::verify
