#pragma once

#include "verify/conformance.hpp"

namespace lamina {

/// Opens the engines, lends them to `run`, and closes them. It is called once in each child process.
using WithEngines = std::function<void(const std::function<void(const CaseEngines&)>& run)>;

/// As `check_conformance`, but in a child process. A case in which that crashes, or is silent for `timeout`
/// seconds, fails. After any failure the rest run in a new one, since the old one's memory may be damaged.
/// The caller must not have opened a device.
[[nodiscard]] ConformanceReport check_in_isolation(const WithEngines& with_engines,
                                                   const ConformanceOptions& options, double timeout);

}  // namespace lamina
