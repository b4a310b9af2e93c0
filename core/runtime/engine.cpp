#include "runtime/engine.hpp"

#include "compile/limits.hpp"
#include "compile/passes.hpp"
#include "runtime/replay.hpp"
#include "runtime/storage.hpp"

namespace lamina {

Engine::Engine(std::vector<Target> targets, std::vector<Team> teams)
    : targets_(std::move(targets)), teams_(std::move(teams)), storage_(std::make_unique<Storage>(targets_)) {}

Engine::~Engine() = default;

void Engine::set_state(const std::string& name, HostTensor contents) {
  storage_->write(name, std::move(contents));
}
void Engine::promise_state(const std::string& name, LazyTensor contents) {
  storage_->write(name, std::move(contents));
}

bool Engine::has_state(const std::string& name) const { return storage_->contains(name); }
HostTensor Engine::state(const std::string& name) const { return lazy_state(name).get(); }

LazyTensor Engine::lazy_state(const std::string& name) const { return storage_->read(name); }

std::unique_ptr<Plan> Engine::compile(Graph graph, const CompileOptions& options) {
  simplify(graph);
  if (options.optimize) fold_scales(graph);
  Compilation compilation = place(std::move(graph), targets_, storage_->homes());
  if (options.optimize) {
    merge_copies(compilation);
    fuse(compilation);
    recompute(compilation);
    update_early(compilation);
  }
  choose_layouts(compilation);
  order_writes(compilation);
  plan_drawing(compilation);
  hoist(compilation, options.hoist);
  MemoryPlan memory = plan_memory(compilation, options.guard);
  if (options.must_fit) require_fit(compilation, memory);

  for (const NamedValue& state : compilation.graph.states) {
    storage_->homes()[state.name] = compilation.homes.at(state.value.id);
  }
  return make_replay(std::move(compilation), std::move(memory), *storage_, teams_);
}

void Engine::release_scratch() { storage_->release_scratch(); }

}  // namespace lamina
