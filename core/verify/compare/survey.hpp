#pragma once

#include "verify/compare/record.hpp"

namespace lamina::verify {

/// Runs the record's graph on an engine, fused and unfused, whole and piece by piece. Fills in the plans'
/// figures, the costs and the mismatch. Returns the results of the plan that really runs.
Results survey(const Record& record, Engine& engine, std::optional<double> tolerance,
               BackendFigures& figures);

}  // namespace lamina::verify
