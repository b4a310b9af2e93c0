#include "verify/isolation.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "train/stopwatch.hpp"
#include "verify/child_process.hpp"

namespace lamina {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CaseResult, name, verdict, error, reason, variants, reached_plugin,
                                   seconds, baseline_seconds)

namespace {

using Json = nlohmann::json;
using verify::ChildProcess;

/// Once a case has hung, more are likely to, and each would cost the whole timeout.
constexpr double least_patience = 5;
constexpr double patience_over_slowest = 10;

class Supervisor {
 public:
  Supervisor(const WithEngines& with_engines, const ConformanceOptions& options, double timeout)
      : with_engines_(with_engines), options_(options), timeout_(timeout), cases_(choose_cases(options)) {}

  ConformanceReport run() {
    while (next_ < cases_.size()) {
      ChildProcess child([this](const ChildProcess::Send& send) { work(send); });
      if (!await_opening(child)) break;
      while (next_ < cases_.size() && await_case(child)) continue;
      if (next_ == cases_.size() && !spoiled_ && !child.receive(timeout_)) fail("closing the backend", child);
    }
    return std::move(report_);
  }

 private:
  /// The child's side.
  void work(const ChildProcess::Send& send) const {
    const auto tell = [&](const char* kind, const Json& what) {
      send(Json{{kind, what}}.dump(-1, ' ', true, Json::error_handler_t::replace));
    };
    const auto run_all = [&](const CaseEngines& engines) {
      tell("opened", precision_of(*engines.subject));
      const auto on_stage = [&](const std::string& stage) { tell("stage", stage); };
      for (const NamedCase& chosen : std::span(cases_).subspan(next_)) {
        std::optional<CaseResult> result = run_case(chosen, engines, options_, on_stage);
        // JSON has no infinity.
        if (result) result->error = std::min(result->error, std::numeric_limits<double>::max());
        tell("result", result ? Json(*result) : Json());
        if (result && result->verdict == Verdict::failed) return;
      }
    };
    try {
      with_engines_(run_all);
      tell("closed", true);
    } catch (const Error& error) {
      tell("error", {error.fault(), error.what()});
    } catch (const std::exception& error) {
      tell("error", {Fault::backend, error.what()});
    }
  }

  static std::optional<Json> receive(ChildProcess& child, double seconds) {
    const std::optional<std::string> line = child.receive(seconds);
    if (!line) return {};
    Json message = Json::parse(*line);
    if (message.contains("error")) throw Error(message["error"][0], message["error"][1].get<std::string>());
    return message;
  }

  bool await_opening(ChildProcess& child) {
    spoiled_ = false;
    // Drivers take their time to start, however quick the cases are meant to be.
    const std::optional<Json> message = receive(child, std::max(timeout_, least_patience));
    if (message) report_.precision = message->at("opened");
    if (!message) fail("opening the backend", child);
    return message.has_value();
  }

  /// Returns whether the child is fit for another.
  bool await_case(ChildProcess& child) {
    const std::string& name = cases_[next_++].first;
    const double patience =
        has_hung_ ? std::min(timeout_, std::max(least_patience, patience_over_slowest * slowest_)) : timeout_;
    const Stopwatch clock;
    std::string stage = "building the case";
    for (auto message = receive(child, patience); message; message = receive(child, patience)) {
      if (message->contains("stage")) {
        stage = message->at("stage");
        continue;
      }
      slowest_ = std::max(slowest_, clock.seconds());
      if (const Json& result = message->at("result"); !result.is_null()) add(result.get<CaseResult>());
      return !spoiled_;
    }
    has_hung_ = has_hung_ || child.hung();
    add({.name = name,
         .verdict = Verdict::failed,
         .reason = fmt::format("{} while {}", child.fate(), stage)});
    return false;
  }

  void fail(const char* what, const ChildProcess& child) {
    add({.name = what, .verdict = Verdict::failed, .reason = child.fate(), .is_case = false});
  }

  void add(CaseResult result) {
    spoiled_ = result.verdict == Verdict::failed;
    report_.cases.push_back(std::move(result));
    if (options_.on_result) options_.on_result(report_.cases.back(), next_, cases_.size());
  }

  const WithEngines& with_engines_;
  const ConformanceOptions& options_;
  double timeout_;
  std::vector<NamedCase> cases_;
  std::size_t next_ = 0;
  ConformanceReport report_;
  bool spoiled_ = false;  ///< Whether a case has failed in the present child.
  bool has_hung_ = false;
  double slowest_ = 0;
};

}  // namespace

ConformanceReport check_in_isolation(const WithEngines& with_engines, const ConformanceOptions& options,
                                     double timeout) {
  return Supervisor(with_engines, options, timeout).run();
}

}  // namespace lamina
