#include "train/distributed/share_loader.hpp"

namespace lamina {
namespace {

/// No rank has more rows of a short batch than of a full one, so its batches keep their numbers.
Dataset own_rows(Dataset dataset, Index batch, const Seat& seat, bool with_partners) {
  std::vector<Index> own;
  for (Index first = 0; first < dataset.size(); first += batch) {
    const auto whole = std::span(dataset.indices).subspan(first, std::min(batch, dataset.size() - first));
    const Rows rows = seat.held_rows(std::ssize(whole));
    std::ranges::copy(whole.subspan(rows.first, rows.count), std::back_inserter(own));
    if (with_partners)
      std::ranges::copy(whole.last(rows.first + rows.count).first(rows.count), std::back_inserter(own));
  }
  dataset.indices = std::move(own);
  return dataset;
}

Pass own_pass(Pass pass, const Seat& seat, bool with_partners) {
  pass.batch_size = seat.held_rows(pass.batch_size).count * (with_partners ? 2 : 1);
  return pass;
}

void keep_first_half(HostTensor& tensor) {
  tensor.shape[0] /= 2;
  tensor.bytes.resize(tensor.bytes.size() / 2);
}

}  // namespace

ShareLoader::ShareLoader(const Dataset& dataset, const DataSettings& settings, Pass pass, const Seat& seat)
    : has_partners_(seat.ranks > 1 && settings.mixes()),
      loader_(own_rows(dataset, pass.batch_size, seat, has_partners_), settings,
              own_pass(pass, seat, has_partners_)) {}

bool ShareLoader::next(Batch& batch) {
  if (!loader_.next(batch)) return false;
  if (!has_partners_) return true;
  std::ranges::for_each(batch.inputs, keep_first_half);
  keep_first_half(batch.targets);
  keep_first_half(batch.partner_targets);
  return true;
}

Dataset own_run(Dataset dataset, const Seat& seat) {
  const Rows rows = seat.rows(dataset.size());
  const auto first = dataset.indices.begin() + rows.first;
  dataset.indices = std::vector(first, first + rows.count);
  return dataset;
}

}  // namespace lamina
