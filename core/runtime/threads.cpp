#include <lamina/threads.hpp>

namespace lamina {

void parallel_for(const Device& device, Index count, const std::function<void(Index)>& task) {
  if (const auto* threaded = dynamic_cast<const ThreadedDevice*>(&device)) {
    threaded->for_each(count, task);
    return;
  }
  for (Index number = 0; number < count; ++number) task(number);
}

}  // namespace lamina
