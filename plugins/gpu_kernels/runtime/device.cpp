#include "runtime/device.hpp"

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "runtime/program_store.hpp"

namespace lamina::gpu {

GpuDevice::GpuDevice(const Profile& profile, Precision precision, bool textures)
    : settings_(Settings::from_environment()),
      profile_(settings_.applied_to(profile)),
      precision_(precision),
      textures_(textures),
      cache_(DiskCache::default_folder(), fmt::format("{}\n{}", profile.name, profile.driver)),
      programs_(std::make_unique<ProgramStore>(*this)) {}

GpuDevice::~GpuDevice() = default;

std::string GpuDevice::description() const {
  return describe(profile_) + (textures_ ? "; activations in textures" : "");
}

Layout GpuDevice::activation_layout() const {
  Layout layout = textures_ ? Layout::blocked(4) : Layout::channels_last();
  layout.texture = textures_;
  if (precision_ == Precision::fp16) layout.encoding = Encoding::f16;
  if (precision_ == Precision::bf16) layout.encoding = Encoding::bf16;
  return layout;
}

std::string GpuDevice::choice_key(std::string_view contest) const {
  return fmt::format("gpu {:016x}", std::hash<std::string>{}(
                                        fmt::format("{}\n{}\n{}", profile_.name, profile_.driver, contest)));
}

std::optional<std::string> GpuDevice::recall_winner(std::string_view contest) {
  const std::string key = choice_key(contest);
  if (const auto known = choices_->find(key); known != choices_->end()) return known->second;
  std::optional<std::string> cached = cache_.find(contest);
  if (cached) (*choices_)[key] = *cached;
  return cached;
}

void GpuDevice::remember_winner(std::string_view contest, const std::string& winner) {
  (*choices_)[choice_key(contest)] = winner;
  cache_.keep(contest, winner);
}

std::shared_ptr<Program> GpuDevice::program(ProgramText text) { return programs_->program(std::move(text)); }

void GpuDevice::launch(Program& program, std::span<const BufferView> tensors,
                       std::span<const std::int32_t> sizes, Index groups) {
  programs_->launch(program, tensors, sizes, groups);
}

void GpuDevice::release_programs() { programs_.reset(); }

void require_fp32_or_fp16(std::string_view backend, Precision precision) {
  if (precision != Precision::fp32 && precision != Precision::fp16)
    throw Error(Fault::backend, fmt::format("the {} backend has only the precisions fp32 and fp16", backend));
}

}  // namespace lamina::gpu
