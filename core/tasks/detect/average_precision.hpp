#pragma once

#include "tasks/detect/candidate.hpp"
#include "tasks/task.hpp"

namespace lamina {

/// What a detector finds in one sample of a batch, the best first.
using Finder =
    std::function<std::vector<Candidate>(std::span<const HostTensor> outputs, const Batch&, Index sample)>;

/// Gives `ap50` and `ap` as COCO defines them. Its mistakes count the boxes that score above `shown_above`.
[[nodiscard]] std::unique_ptr<Scorer> make_average_precision(Finder find, Reading reading,
                                                             double shown_above);

}  // namespace lamina
