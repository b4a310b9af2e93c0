#pragma once

#include <lamina/registry.hpp>

namespace lamina {

/// Whether any communicator knows the launcher of this process.
[[nodiscard]] bool can_join(const Registry& registry);

/// Opens the communicator that `wanted` names, or for "auto" the one whose launcher started this process.
/// Returns null for "none" and for a process that is alone. Throws a backend error if a launcher started
/// other processes that it does not reach.
[[nodiscard]] std::unique_ptr<Communicator> open_communicator(const Registry& registry,
                                                              const std::string& wanted);

}  // namespace lamina
