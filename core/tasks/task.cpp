#include "tasks/task.hpp"

namespace lamina {
namespace {

Catalog<const Task*> tasks() {
  Catalog<const Task*> catalog("task");
  catalog.add("classify", &classify_task());
  catalog.add("regress", &regress_task());
  return catalog;
}

}  // namespace

std::vector<std::string> task_names() { return tasks().names(); }

const Task& task_named(const std::string& name) { return **tasks().find(name); }

}  // namespace lamina
