#include "cli/stop_signals.hpp"

#include <atomic>
#include <csignal>

namespace lamina::cli {
namespace {

std::atomic<bool>& signalled() {
  static constinit std::atomic<bool> flag = false;
  return flag;
}

bool listen() {
  // A second signal must not end the process: `timeout` and job schedulers send two at once.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int /*number*/) { signalled() = true; });
  return true;
}

}  // namespace

bool stop_was_signalled() {
  static const bool listening = listen();
  return listening && signalled();
}

}  // namespace lamina::cli
