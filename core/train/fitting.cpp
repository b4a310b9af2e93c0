#include "train/fitting.hpp"

#include <fmt/core.h>

namespace lamina {
namespace {

enum class Fit : std::uint8_t {
  fits,
  too_large,
  invalid  ///< The model cannot take that size for another reason, as batch norm cannot take one value.
};

Fit try_size(Runner& runner, const BatchChoice& choice, Index size, bool rehearse) {
  runner.drop_plans();
  try {
    const std::vector<Workload> workloads = choice.workloads(size);
    runner.reserve(workloads);
    for (const Workload& workload : workloads) {
      if (rehearse) runner.rehearse(workload);
    }
    return Fit::fits;
  } catch (const Error& error) {
    return error.fault() == Fault::backend ? Fit::too_large : Fit::invalid;
  }
}

/// A size that fits while the next does not, or 0. A larger one may fit too, if it leaves no short last batch
/// and so needs one plan fewer.
Index fitting_size(Runner& runner, const BatchChoice& choice, bool rehearse) {
  Index low = 0;
  Index high = choice.size;
  Fit at_low = Fit::fits;
  while (high - low > 1) {
    const Index middle = (low + high) / 2;
    const Fit fit = try_size(runner, choice, middle, rehearse);
    (fit == Fit::too_large ? high : low) = middle;
    if (fit != Fit::too_large) at_low = fit;
  }
  while (at_low != Fit::fits && --low > 0) at_low = try_size(runner, choice, low, rehearse);
  runner.drop_plans();
  return low;
}

}  // namespace

BatchChoice batch_choice(const Workload& workload, std::string remedy) {
  const auto resized = [workload](Index size) {
    std::vector workloads = {workload};
    for (Shape& shape : workloads[0].batch) shape[0] = size;
    return workloads;
  };
  return {workload.size(), resized, std::move(remedy)};
}

void advise(const Error& error, Runner& runner, const BatchChoice& choice) {
  if (error.fault() != Fault::backend) return;
  const bool ran_out = dynamic_cast<const OutOfMemory*>(&error) != nullptr;
  // If the size that failed can be planned and allocated, it was a launch that failed, and only launching
  // tells.
  const bool failed_in_launch = try_size(runner, choice, choice.size, false) == Fit::fits;
  // One rank cannot launch a training step without the others.
  if (failed_in_launch && (!ran_out || runner.seat().ranks > 1)) return;

  const Index size = fitting_size(runner, choice, failed_in_launch);
  if (size > 0) {
    throw OutOfMemory(fmt::format("{}{}A batch of {} fits; {}{}", error.what(), ran_out ? ". " : "\n", size,
                                  choice.remedy, size));
  }
  if (ran_out) throw OutOfMemory(fmt::format("{}. Not even a batch of 1 fits.", error.what()));
}

}  // namespace lamina
