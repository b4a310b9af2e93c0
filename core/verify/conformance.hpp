#pragma once

#include <functional>
#include <map>

#include "runtime/engine.hpp"
#include "verify/precision.hpp"

namespace lamina {

namespace verify {
class Trial;
}

enum class Verdict : std::uint8_t { passed, failed, declined };

struct CaseResult {
  std::string name;  ///< It starts with the op or the family, as in "conv/" or "chain/".
  Verdict verdict = Verdict::passed;
  double error = 0;                   ///< The worst among its outputs.
  std::string reason;                 ///< Why it failed or was declined.
  std::vector<std::string> variants;  ///< The kernels that it ran, each as "op: variant".
  bool reached_plugin = false;        ///< Whether a kernel that is being watched took one of its nodes.
  double seconds = 0;                 ///< Of its kernels, if it was timed.
  double baseline_seconds = 0;
  bool is_case = true;  ///< False for a crash before the first case, or after the last.
};

/// Every `count`th of the chosen cases, starting with case number `first`, which counts from 1.
struct Shard {
  Index first = 1;
  Index count = 1;
};

using NamedCase = std::pair<std::string, std::function<void(verify::Trial&)>>;

struct ConformanceOptions {
  std::vector<std::string> filters;  ///< If there are any, only cases whose names contain one run.
  std::vector<std::string> names;    ///< If there are any, only cases of exactly these names run.
  std::vector<std::string> ops;      ///< If there are any, only cases that hold one of them run.
  Shard shard;
  std::uint64_t seed = 0;
  bool long_set = false;         ///< Adds the benchmark networks' convolutions at full batch.
  std::vector<NamedCase> extra;  ///< Cases beside those of the table.
  /// Called after each case, with how many have run and how many there are.
  std::function<void(const CaseResult&, std::size_t done, std::size_t total)> on_result;
};

struct ConformanceReport {
  std::vector<CaseResult> cases;
  Precision precision = Precision::fp32;  ///< The subject's.

  [[nodiscard]] int count(Verdict verdict) const;
  /// The worst error among the cases that passed.
  [[nodiscard]] double worst_error() const;
  /// How many cases reached each kernel variant.
  [[nodiscard]] std::map<std::string, int> variants() const;
  /// Whether no case failed and at least one passed.
  [[nodiscard]] bool ok() const;
};

struct CaseEngines {
  Engine* subject = nullptr;
  Engine* reference = nullptr;
  Engine* baseline = nullptr;  ///< If there is one, each case that passes is timed on it and on the subject.
  bool* reached_plugin = nullptr;  ///< If there is one, the kernels that are being watched set it.
};

/// The coarsest among its devices, which sets the cases' data and tolerance. With a plan, only the devices
/// that run it count.
[[nodiscard]] Precision precision_of(const Engine& engine, const Plan* plan = nullptr);

/// Those that the names, the filters and the shard leave.
[[nodiscard]] std::vector<NamedCase> choose_cases(const ConformanceOptions& options);

/// Nothing if the case holds none of the options' ops. `on_stage` is told what comes next, as in "compiling
/// the fused plan".
[[nodiscard]] std::optional<CaseResult> run_case(const NamedCase& chosen, const CaseEngines& engines,
                                                 const ConformanceOptions& options,
                                                 const std::function<void(const std::string&)>& on_stage);

/// Runs the table of cases on `subject`, and compares each with what `reference` gives unoptimised.
/// Both engines are left holding the cases' states.
[[nodiscard]] ConformanceReport check_conformance(Engine& subject, Engine& reference,
                                                  const ConformanceOptions& options = {});

}  // namespace lamina
