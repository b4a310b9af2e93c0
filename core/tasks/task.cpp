#include "tasks/task.hpp"

#include "tasks/restore.hpp"

namespace lamina {

void Task::set_classes(ModelDescription& /*description*/, Index /*count*/) const {
  throw Error(Fault::usage, "this task has no classes");
}

Catalog<Factory<Task>> builtin_tasks() {
  Catalog<Factory<Task>> catalog("task");
  catalog.add("classify", make_classify_task);
  catalog.add("detect", make_detect_task);
  catalog.add("regress", make_regress_task);
  catalog.add("restore", make_restore_task);
  return catalog;
}

}  // namespace lamina
