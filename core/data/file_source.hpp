#pragma once

#include <lamina/data_source.hpp>
#include <lamina/error.hpp>

namespace lamina {

/// Throws a usage error unless the task's targets are of the kind that a source has for this other task.
inline void require_task(const SampleForm& form, TargetKind kind, const std::string& source,
                         const char* task) {
  if (form.target.kind != kind)
    throw Error(Fault::usage, source + " is data for the task " + task + ", which is not the model's");
}

/// A source whose `open` lists picture files.
class FileSource : public DataSource {
 public:
  [[nodiscard]] Index size() const final { return std::ssize(files_); }
  [[nodiscard]] std::filesystem::path picture_file(Index index) const final { return files_[index]; }
  [[nodiscard]] std::vector<std::string> notes() const final { return notes_; }

 protected:
  std::vector<std::string> files_;  ///< As strings, which take far less memory than paths.
  std::vector<std::string> notes_;
};

}  // namespace lamina
