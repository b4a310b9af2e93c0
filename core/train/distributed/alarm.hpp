#pragma once

#include <condition_variable>
#include <cstdio>
#include <string>
#include <thread>

namespace lamina {

/// Ends the process unless it is destroyed in time. It guards calls that may block for ever.
class Alarm {
 public:
  /// `last_words` go to standard error.
  Alarm(double seconds, int status, std::string last_words = {})
      : thread_([=, words = std::move(last_words)](const std::stop_token& stop) {
          std::mutex mutex;
          std::unique_lock lock(mutex);
          const auto is_called_off = [&] { return stop.stop_requested(); };
          if (std::condition_variable_any().wait_for(lock, stop, std::chrono::duration<double>(seconds),
                                                     is_called_off))
            return;
          std::fputs(words.c_str(), stderr);
          std::_Exit(status);
        }) {}

 private:
  std::jthread thread_;
};

}  // namespace lamina
