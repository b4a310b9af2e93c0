#include "data/picture_store.hpp"

#include <algorithm>
#include <atomic>
#include <future>

#include <fmt/core.h>

namespace lamina {
namespace {

/// Training needs a patch, and scoring something inside the border that it shaves.
Size least_target(const Dataset& dataset) {
  const auto& [input, target, further_inputs, validates] = dataset.form;
  if (target.kind != TargetKind::picture) return {};
  const Index border = target.scale * target.enlargement;
  return dataset.whole_pictures ? Size{3 * border, 3 * border}
                                : Size{target.scale * input[2], target.scale * input[1]};
}

Index bytes_of(const Decoded& decoded) {
  return std::ssize(decoded.input.image.pixels) + std::ssize(decoded.target.pixels) + Index{sizeof decoded};
}

}  // namespace

Image degraded(const Image& clean, const TargetForm& form) {
  const Index reduction = form.scale * form.enlargement;
  Image small = resized(clean, clean.width / reduction, clean.height / reduction, Filter::bicubic);
  return resized(std::move(small), clean.width / form.scale, clean.height / form.scale, Filter::bicubic);
}

PictureStore::PictureStore(const Dataset& dataset, const Preprocessing& preprocessing, double detail)
    : source_(dataset.source),
      target_(dataset.form.target),
      least_(least_target(dataset)),
      preprocessing_(target_.kind == TargetKind::picture ? preprocessing.at_own_size() : preprocessing),
      detail_(detail),
      kept_(source_->size()) {}

std::vector<std::string> PictureStore::preload(std::span<const Index> indices, const Loading& loading,
                                               const ReadingProgress& progress) {
  const Index count = std::ssize(indices);
  std::vector<std::string> faults(count);
  std::atomic<Index> next = 0;
  std::atomic<Index> room = loading.cache_bytes;
  const auto work = [&](bool reports) {
    for (Index i = next++; i < count; i = next++) {
      try {
        std::shared_ptr<const Decoded> decoded = get(indices[i]);
        const Index left = room -= bytes_of(*decoded);
        if (left >= 0) kept_[indices[i]] = std::move(decoded);
      } catch (const Error& error) {
        if (error.fault() != Fault::data) throw;
        faults[i] = error.what();
      }
      if (reports) progress(i + 1, count);
    }
  };
  std::vector<std::future<void>> helpers(loading.foreground_threads() - 1);
  for (auto& helper : helpers) helper = std::async(std::launch::async, work, false);
  work(progress != nullptr);
  for (auto& helper : helpers) helper.get();
  return faults;
}

bool PictureStore::keeps(std::span<const Index> indices) const {
  return std::ranges::all_of(indices, [&](Index index) { return kept_[index] != nullptr; });
}

std::shared_ptr<const Decoded> PictureStore::get(Index index) const {
  if (kept_[index]) return kept_[index];
  const std::filesystem::path file = source_->picture_file(index);
  Picture picture = preprocessing_.read(file, detail_);
  if (target_.kind != TargetKind::picture) return std::make_shared<Decoded>(Decoded{std::move(picture)});

  const Index unit = target_.scale * target_.enlargement;
  const Size size{picture.image.width / unit * unit, picture.image.height / unit * unit};
  if (size.width < least_.width || size.height < least_.height) {
    throw Error(Fault::data, fmt::format("{}: it has {}x{} pixels, but {}x{} are needed", file.string(),
                                         picture.image.width, picture.image.height,
                                         round_up(least_.width, unit), round_up(least_.height, unit)));
  }
  Image clean = cropped(picture.image, 0, 0, size);
  return std::make_shared<Decoded>(Decoded{{degraded(clean, target_)}, std::move(clean)});
}

}  // namespace lamina
