#pragma once

#include "cli/text.hpp"
#include "verify/compare/comparison.hpp"

// A comparison in words and tables, for the terminal and the page alike.

namespace lamina::cli {

/// "overflow", "rounding" or "wrong kernel".
[[nodiscard]] const char* cause_name(Cause cause);
/// The layer's name, with " (gradient)" after it on the way back.
[[nodiscard]] std::string stage_title(const Stage& stage);

/// "gles@fp16 agrees with reference", or where and why it does not.
[[nodiscard]] std::string verdict_text(const Comparison& comparison, const BackendFigures& backend);
/// The sentences that follow the verdict.
[[nodiscard]] std::vector<std::string> remarks(const BackendFigures& backend);

/// A row for each stage.
[[nodiscard]] Table layer_table(const Comparison& comparison, const BackendFigures& backend);
/// A row for each backend.
[[nodiscard]] Table summary_table(const Comparison& comparison);

inline constexpr const char* layer_table_key =
    "Errors are relative, in the L2 norm. \"error\" includes what earlier layers added.\n"
    "\"own\" is the layer's alone, on the reference's inputs; with \"~\" it is large, but rounding explains "
    "it.";

void print_comparison(const Comparison& comparison);

}  // namespace lamina::cli
