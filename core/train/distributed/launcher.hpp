#pragma once

#include <lamina/registry.hpp>

namespace lamina {

/// What started this process, if that started others like it.
struct Launch {
  std::string variable;  ///< The one in the environment that says so.
  int processes = 1;
};

[[nodiscard]] Launch find_launch();

/// The communicator whose launcher started this process, or null for a process that works alone. `wanted` is
/// a name, "auto" or "none". Throws a backend error if there are other processes, but no way to reach them.
[[nodiscard]] const CommunicatorFactory* launched_communicator(const Registry& registry,
                                                               const std::string& wanted);

/// Whether any communicator knows the launcher of this process.
[[nodiscard]] bool can_join(const Registry& registry);

/// The error for copies that cannot find each other.
[[nodiscard]] Error lone_copies(const Launch& launch, const Registry& registry);

}  // namespace lamina
