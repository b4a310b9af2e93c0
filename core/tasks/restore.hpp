#pragma once

#include "tasks/task.hpp"

namespace lamina {

/// The model gives its input again, a whole number of times as large and normalised in the same way.
[[nodiscard]] std::unique_ptr<Task> make_restore_task(Options& options);

}  // namespace lamina
