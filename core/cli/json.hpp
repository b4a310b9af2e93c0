#pragma once

#include "config/installation.hpp"
#include "runtime/plugins.hpp"
#include "train/inspection.hpp"
#include "train/prediction.hpp"
#include "train/trainer.hpp"
#include "verify/compare/comparison.hpp"
#include "verify/conformance.hpp"

// Everything that the program says in JSON. Each `print_json` writes one line to standard output.

namespace lamina::cli {

void print_json(const TrainingResult& result);
void print_json(const Evaluation& evaluation, bool per_class);
void print_json(const FilePrediction& prediction);
void print_json(const BenchmarkResult& result, std::span<const StepCost> profile);
void print_json(const Inspection& inspection);
/// `repeat` gives the command that runs a case again.
void print_json(const ConformanceReport& report, const std::function<std::string(const CaseResult&)>& repeat,
                bool times);
void print_json(const Comparison& comparison);
void print_json(std::span<const PluginReport> plugins);
void print_json(std::span<const ShippedConfig> configs);
void print_json(std::span<const std::filesystem::path> written);

[[nodiscard]] std::string chrome_trace(const std::list<Profile>& profiles);

}  // namespace lamina::cli
