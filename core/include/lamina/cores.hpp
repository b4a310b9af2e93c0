#pragma once

namespace lamina {

/// How many of the cores that the process may run on it can keep busy: fewer, if a container's quota says so.
[[nodiscard]] int usable_cores(int allowed);

}  // namespace lamina
