#pragma once

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <string>
#include <thread>

namespace lamina {

/// Ends the process unless it is destroyed in time. It guards calls that may block for ever.
class Alarm {
 public:
  /// `last_words` go to standard error. Returns once its thread is asleep: as MPICH loads, it rewrites the
  /// code of mmap, which a thread that is starting may be in.
  Alarm(double seconds, int status, std::string last_words = {}) {
    std::unique_lock lock(mutex_);
    thread_ = std::jthread([=, this, words = std::move(last_words)] {
      std::unique_lock own_lock(mutex_);
      is_set_ = true;
      changed_.notify_one();
      if (changed_.wait_for(own_lock, std::chrono::duration<double>(seconds), [&] { return !is_set_; }))
        return;
      std::fputs(words.c_str(), stderr);
      std::_Exit(status);
    });
    changed_.wait(lock, [&] { return is_set_; });
  }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  ~Alarm() {
    const std::scoped_lock lock(mutex_);
    is_set_ = false;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_set_ = false;
  std::jthread thread_;
};

}  // namespace lamina
