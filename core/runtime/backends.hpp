#pragma once

#include "compile/target.hpp"

namespace lamina {

/// "fp32", "bf16" and so on. Anything else is a usage error.
[[nodiscard]] Precision parse_precision(std::string_view name);
/// Throws a usage error for a precision that is for inference only.
void require_trainable(Precision precision);

/// Opens backends in order of preference. Each is `auto` or NAME[:INDEX][@PRECISION]; `defaults` gives
/// what it leaves out. One that is missing or cannot open is left out, and `on_skip` is told why. If none
/// opens, that is a backend error, to which `where_looked` is added for one that no plugin registered.
/// Where no index is given, the processes of one host take turns, by their `place`, at the devices that are
/// like the first.
[[nodiscard]] std::vector<Target> open_backends(const Registry& registry,
                                                const std::vector<std::string>& names,
                                                const DeviceOptions& defaults = {},
                                                const std::string& where_looked = {},
                                                const std::function<void(const std::string&)>& on_skip = {},
                                                int place = 0);

}  // namespace lamina
