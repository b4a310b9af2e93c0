#pragma once

#include "verify/fragment.hpp"

// Real tensors, unlike those of the conformance cases, hold sums that cancel and values on the edge of a
// ReLU. How much of an error rounding can explain is measured, by making the reference inexact on purpose.

namespace lamina::verify {

/// What the reference gives if every tensor in the fragment is off by the precision's tolerance, and each
/// step of its formulas by that of fp32. A `direction` of -1 gives the opposite errors to 1, so a value near
/// a threshold crosses it in one of the two.
[[nodiscard]] Results disturbed_results(Fragment fragment, Precision precision, Engine& reference,
                                        double direction);

/// For each result, the largest relative error that rounding explains. It is at least the tolerance.
[[nodiscard]] std::vector<double> allowed_errors(const Fragment& fragment, const Results& expected,
                                                 Precision precision, Engine& reference);

}  // namespace lamina::verify
