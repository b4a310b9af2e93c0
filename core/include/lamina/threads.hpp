#pragma once

#include <lamina/device.hpp>

namespace lamina {

/// A host device that lends its threads to other plugins' kernels, so that they obey `--threads` and bring no
/// second pool to compete for the cores.
class ThreadedDevice : public HostDevice {
 public:
  virtual void for_each(Index count, const std::function<void(Index)>& task) const = 0;
};

/// Calls `task` with each number below `count`: on the device's threads if it has any, and else on the
/// caller's. Which thread takes which is not fixed, so results must depend only on the number. A task must
/// not throw.
void parallel_for(const Device& device, Index count, const std::function<void(Index)>& task);

}  // namespace lamina
