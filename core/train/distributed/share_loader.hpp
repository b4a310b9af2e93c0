#pragma once

#include "data/loader.hpp"
#include "train/distributed/seat.hpp"

namespace lamina {

/// A `Loader` that gives one rank its part of each training batch, as the whole batch would have had it.
class ShareLoader {
 public:
  /// The pass has the size of whole batches.
  ShareLoader(const Dataset& dataset, const DataSettings& settings, Pass pass, const Seat& seat);

  [[nodiscard]] bool next(Batch& batch);
  [[nodiscard]] const Batch* upcoming() { return has_partners_ ? nullptr : loader_.upcoming(); }

 private:
  /// Under mixup a sample's partner is at the other end of the whole batch. So the rank loads those too, in
  /// such places that they are its samples' partners again, and drops them once they are mixed in.
  bool has_partners_;
  Loader loader_;
};

/// The rank's run of the samples.
[[nodiscard]] Dataset own_run(Dataset dataset, const Seat& seat);

}  // namespace lamina
