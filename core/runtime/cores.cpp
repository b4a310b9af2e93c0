#include <algorithm>
#include <fstream>

#include <lamina/cores.hpp>
#include <lamina/tensor.hpp>

namespace lamina {

int usable_cores(int allowed) {
  Index quota = 0;
  Index period = 0;
  const bool has_quota =
      std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && quota > 0 && period > 0;
  return has_quota ? static_cast<int>(std::min<Index>(allowed, ceil_div(quota, period))) : allowed;
}

}  // namespace lamina
