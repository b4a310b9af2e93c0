#include "verify/child_process.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "train/stopwatch.hpp"

namespace lamina::verify {
namespace {

/// An exception must not unwind into the parent's code, so it ends the process.
[[noreturn]] void serve(int pipe, const std::function<void(const ChildProcess::Send&)>& work) noexcept {
  // A kernel that hangs must not outlive the program, nor each that crashes leave a core file.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit none{};
  setrlimit(RLIMIT_CORE, &none);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  work([&](const std::string& line) { dprintf(pipe, "%s\n", line.c_str()); });
  std::fflush(nullptr);
  _exit(0);
}

}  // namespace

ChildProcess::ChildProcess(const std::function<void(const Send&)>& work) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
  // The child would print again whatever is still buffered.
  std::fflush(nullptr);
  id_ = fork();
  if (id_ == 0) serve(ends[1], work);
  const int cause = errno;
  close(ends[1]);
  pipe_ = ends[0];
  if (id_ > 0) return;
  close(pipe_);
  throw std::system_error(cause, std::generic_category(), "fork");
}

ChildProcess::~ChildProcess() {
  if (id_ > 0) stop();
  close(pipe_);
}

int ChildProcess::stop() {
  kill(id_, SIGKILL);
  int status = 0;
  while (waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = -1;
  return status;
}

std::optional<std::string> ChildProcess::receive(double seconds) {
  const Stopwatch clock;
  while (unread_.find('\n') == std::string::npos) {
    if (clock.seconds() > seconds) {
      stop();
      hung_ = true;
      fate_ = fmt::format("it hung (no answer in {:.3g} s)", seconds);
      return {};
    }
    pollfd waiting{.fd = pipe_, .events = POLLIN};
    if (poll(&waiting, 1, 100) <= 0) continue;
    std::array<char, 4096> bytes{};
    const ssize_t count = read(pipe_, bytes.data(), bytes.size());
    if (count > 0) unread_.append(bytes.data(), count);
    if (count != 0) continue;
    // The pipe closes only once the child's status is settled, so killing it changes nothing.
    const int status = stop();
    fate_ = WIFSIGNALED(status) ? fmt::format("it crashed ({})", strsignal(WTERMSIG(status)))
                                : fmt::format("it ended the process with status {}", WEXITSTATUS(status));
    return {};
  }
  const std::size_t end = unread_.find('\n');
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

}  // namespace lamina::verify
