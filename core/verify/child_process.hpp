#pragma once

#include <functional>
#include <optional>
#include <string>

#include <sys/types.h>

namespace lamina::verify {

/// A forked copy of this process, which does some work and sends back lines of text. The caller must not have
/// started threads or drivers that the work needs.
class ChildProcess {
 public:
  using Send = std::function<void(const std::string& line)>;

  /// What the work prints goes to standard error.
  explicit ChildProcess(const std::function<void(const Send&)>& work);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  /// The next line. Nothing if the child has ended, or has been killed for staying silent that long.
  [[nodiscard]] std::optional<std::string> receive(double seconds);

  // Both tell of the end, once `receive` has given nothing.
  [[nodiscard]] bool hung() const { return hung_; }
  /// As in "it crashed (Segmentation fault)".
  [[nodiscard]] const std::string& fate() const { return fate_; }

 private:
  /// Returns the status that `waitpid` gives.
  int stop();

  pid_t id_ = -1;
  int pipe_ = -1;
  std::string unread_;
  std::string fate_;
  bool hung_ = false;
};

}  // namespace lamina::verify
