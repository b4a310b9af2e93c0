#pragma once

#include "model/network.hpp"
#include "train/distributed/sharing.hpp"
#include "train/settings.hpp"

namespace lamina {

/// Makes the network's graph one that gives every rank the same whole tensors: it gathers shards, and
/// averages running statistics and what groups have trained apart. With `averages_too`, the same goes for the
/// average of the weights.
void emit_reconciliation(Network& network, const TrainSettings& settings, const Sharing& sharing,
                         bool averages_too);

}  // namespace lamina
