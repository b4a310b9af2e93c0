#include "cudnn/engines.hpp"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "cudnn/operations.hpp"

namespace lamina::cuda {
namespace {

constexpr std::size_t most_timed_candidates = 10;
/// The first, and spares in case cuDNN refuses to execute it.
constexpr std::size_t most_untimed_candidates = 3;
constexpr Index least_timed_multiply_adds = Index{1} << 22;

bool is_harmless(cudnnBackendNumericalNote_t note, Precision precision) {
  switch (note) {
    case CUDNN_NUMERICAL_NOTE_TENSOR_CORE:  // On f32 tensors this means TF32.
      return precision != Precision::fp32;
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_6x6:  // It magnifies rounding errors about tenfold.
      return precision == Precision::fp32;
    case CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC:
    case CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS:
    case CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION:
    case CUDNN_NUMERICAL_NOTE_FFT:  // These two spread rounding errors over wide tiles.
    case CUDNN_NUMERICAL_NOTE_WINOGRAD_TILE_13x13:
      return false;
    default:
      return true;
  }
}

/// Engines that are compiled at run time are left out too: each costs seconds, even to learn that it fails.
bool suits(const Descriptor& candidate, Precision precision) {
  // A later cuDNN may have more kinds of note than the header.
  constexpr std::int64_t most_notes = 32;
  const Descriptor engine =
      candidate.parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  const auto numerics =
      engine.values<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, most_notes);
  const auto behaviour =
      engine.values<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, most_notes);
  return std::ranges::all_of(numerics, [&](auto note) { return is_harmless(note, precision); }) &&
         std::ranges::count(behaviour, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

/// Best first. cuDNN's fallback list is not asked: it trades speed for generality, as the shared kernels need
/// not.
std::vector<Descriptor> proposals_for(const Descriptor& graph) {
  const Descriptor heuristics = Descriptor(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                    .set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                                    .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_HEUR_MODE_A)
                                    .finalize();
  return heuristics.parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                          heuristics.count(CUDNN_ATTR_ENGINEHEUR_RESULTS));
}

/// Room for engines that transpose, pad or transform their tensors. It does not depend on the free memory,
/// which would make the choice vary from run to run.
Index workspace_limit(const ConvProblem& problem) {
  Index bytes = Index{64} << 20;
  for (const auto& [role, value] : problem.tensors) bytes += 3 * byte_count(DType::f32, value.size());
  return bytes;
}

/// A choice by timing is repeatable only through the cache.
bool is_timed(Index multiply_adds, const CudaDevice& device) {
  const gpu::Scope scope = device.settings().tune;
  return scope == gpu::Scope::all || (scope == gpu::Scope::large &&
                                      multiply_adds >= least_timed_multiply_adds && device.cache().enabled());
}

}  // namespace

Engines::Engines(const ConvProblem& problem, Index multiply_adds, CudaDevice& device, cudnnHandle_t handle)
    : device_(&device),
      handle_(handle),
      cache_key_(fmt::format("cuDNN {} precision {} {}", cudnn().cudnnGetVersion.unchecked(),
                             static_cast<int>(device.precision()), problem.key())),
      timed_(is_timed(multiply_adds, device)) {
  device.context().enter();
  const std::size_t wanted = timed_ ? most_timed_candidates : most_untimed_candidates;
  for (const Descriptor& candidate :
       proposals_for(operation_graph(problem, device.activation_layout().encoding, handle))) {
    if (candidates_.size() == wanted) break;
    if (!suits(candidate, device.precision())) continue;
    const Index bytes = candidate.number(CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE);
    if (bytes > workspace_limit(problem)) continue;
    workspace_bytes_ = std::max(workspace_bytes_, bytes);
    if (candidates_.empty()) {
      // One plan is built now, to be sure that there is one.
      const std::optional<Descriptor> plan = plan_for(candidate);
      if (!plan) continue;
      plan_ = *plan;
    }
    candidates_.push_back(candidate);
  }
  timed_ = timed_ && candidates_.size() > 1;
}

std::optional<Descriptor> Engines::plan_for(const Descriptor& candidate) const {
  try {
    Descriptor plan = Descriptor(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                          .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle_)
                          .set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, candidate)
                          .finalize();
    if (plan.number(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) > workspace_bytes_) return {};
    return plan;
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error&) {
    return {};
  }
}

void Engines::execute(const Descriptor& plan, const Descriptor& pointers) const {
  device_->context().enter();
  cudnn().cudnnBackendExecute(handle_, plan.get(), pointers.get());
}

double Engines::seconds_for(const Descriptor& plan, const Descriptor& pointers) const {
  constexpr double timing_budget = 500e-6;
  constexpr int most_turns = 4;
  try {
    execute(plan, pointers);  // This loads its kernels.
    double best = std::numeric_limits<double>::infinity();
    for (int turn = 0; turn == 0 || (turn < most_turns && turn * best < timing_budget); ++turn)
      best = std::min(best, device_->time([&] { execute(plan, pointers); }));
    return best;
  } catch (const Error&) {
    // This throws again if the fault is the device's, and not just a refusal.
    device_->finish();
    return std::numeric_limits<double>::infinity();
  }
}

std::optional<Descriptor> Engines::fastest_plan(const Descriptor& pointers) const {
  const std::optional<std::string> kept = device_->recall_winner(cache_key_);
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (kept == std::to_string(i)) return plan_for(candidates_[i]);
  }
  std::optional<Descriptor> best;
  std::size_t best_place = 0;
  double best_seconds = std::numeric_limits<double>::infinity();
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    const std::optional<Descriptor> plan = plan_for(candidates_[i]);
    if (!plan) continue;
    if (const double seconds = seconds_for(*plan, pointers); seconds < best_seconds) {
      best = plan;
      best_place = i;
      best_seconds = seconds;
    }
  }
  if (best) device_->remember_winner(cache_key_, std::to_string(best_place));
  return best;
}

/// cuDNN may build a plan and then refuse to execute it; the next candidate then takes its place.
void Engines::run_first(const Descriptor& pointers) {
  device_->context().enter();
  if (timed_) plan_ = fastest_plan(pointers).value_or(plan_);
  for (std::size_t next = timed_ ? 0 : 1; !chosen_;) {
    try {
      execute(plan_, pointers);
      chosen_ = true;
    } catch (const Error&) {
      device_->finish();
      std::optional<Descriptor> spare;
      while (!spare && next < candidates_.size()) spare = plan_for(candidates_[next++]);
      if (!spare) throw;
      plan_ = *spare;
    }
  }
}

void Engines::run(const Descriptor& pointers) { chosen_ ? execute(plan_, pointers) : run_first(pointers); }

CudnnSession::CudnnSession(CudaDevice& device) : device_(&device) {
  device.context().enter();
  cudnnHandle_t handle = nullptr;
  cudnn().cudnnCreate(&handle);
  handle_ = device.context().own(handle, cudnn().cudnnDestroy);
  cudnn().cudnnSetStream(handle, device.stream());
}

Engines& CudnnSession::engines_for(const ConvProblem& problem, Index multiply_adds) {
  return engines_.try_emplace(problem.key(), problem, multiply_adds, *device_, handle_.get()).first->second;
}

}  // namespace lamina::cuda
