#include "host_module.hpp"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include <dlfcn.h>
#include <fmt/core.h>
#include <ucontext.h>
#include <unistd.h>

#include "driver.hpp"

namespace lamina::stand_in {
namespace {

std::string without_ptx(std::string text) {
  // asm("cvt.A.B %0, %1;" : "=f"(x) : "h"(y));  becomes  x = cvt_A_B(y);
  for (std::size_t at = text.find("asm(\"cvt."); at != std::string::npos; at = text.find("asm(\"cvt.", at)) {
    std::size_t end = at;
    const auto between = [&](char open, char close) {
      const std::size_t start = text.find(open, end) + 1;
      end = text.find(close, start);
      return text.substr(start, end - start);
    };
    std::string kind = between('.', ' ');
    std::ranges::replace(kind, '.', '_');
    const std::string result = between('(', ')');
    const std::string operand = between('(', ')');
    text.replace(at, end + 2 - at, fmt::format("{} = cvt_{}({})", result, kind, operand));
  }
  return text;
}

/// A misaligned access traps, as it does on a GPU.
void* compile_and_load(const std::string& text) {
  const std::string stem = std::filesystem::temp_directory_path() /
                           fmt::format("lamina-stand-in-{}-{:x}", getpid(), std::hash<std::string>{}(text));
  const std::string source = stem + ".cpp";
  const std::string binary = stem + ".so";
  std::ofstream(source) << without_ptx(text) << "\nSTAND_IN_ENTRY_POINTS\n";
  const std::string command = fmt::format(
      "'{}' -std=c++17 -Og -w -Wno-psabi -pipe -shared -fPIC -fno-gnu-unique -fno-strict-aliasing "
      "-fsanitize=alignment "
      "-fsanitize-undefined-trap-on-error -nostdlib -include '{}' '{}' -o '{}' -lgcc",
      LAMINA_HOST_COMPILER, LAMINA_HOST_PRELUDE, source, binary);
  void* library = std::system(command.c_str()) == 0 ? dlopen(binary.c_str(), RTLD_NOW) : nullptr;
  std::filesystem::remove(source);
  std::filesystem::remove(binary);
  require(library != nullptr, "a program must compile for the host");
  return library;
}

/// Each text is compiled once in a process.
void* library_for(const std::string& text) {
  static std::mutex mutex;
  static std::map<std::string, void*> libraries;
  std::unique_lock lock(mutex);
  void*& library = libraries[text];
  lock.unlock();
  if (library == nullptr) library = compile_and_load(text);
  return library;
}

/// The items of one group. Each runs until its next barrier, and then the next one has its turn.
class Fibers {
 public:
  void run(unsigned count, unsigned& item_index, const std::function<void()>& item) {
    constexpr std::size_t stack_bytes = 1 << 16;
    stacks_.resize(std::max(stacks_.size(), count * stack_bytes));
    contexts_.resize(count);
    item_ = &item;
    for (unsigned i = 0; i < count; ++i) {
      getcontext(&contexts_[i]);
      contexts_[i].uc_stack = {.ss_sp = &stacks_[i * stack_bytes], .ss_size = stack_bytes};
      contexts_[i].uc_link = &scheduler_;
      makecontext(&contexts_[i], [] { (*instance().item_)(); }, 0);
    }
    do {
      waiting_ = 0;
      for (current_ = 0; current_ < count; ++current_) {
        item_index = current_;
        swapcontext(&scheduler_, &contexts_[current_]);
      }
      require(waiting_ == 0 || waiting_ == count, "all the items of a group must reach a barrier");
    } while (waiting_ > 0);
  }

  static void barrier() {
    Fibers& self = instance();
    ++self.waiting_;
    swapcontext(&self.contexts_[self.current_], &self.scheduler_);
  }

  static Fibers& instance() {
    static Fibers fibers;
    return fibers;
  }

 private:
  std::vector<std::byte> stacks_;
  std::vector<ucontext_t> contexts_;
  ucontext_t scheduler_{};
  const std::function<void()>* item_ = nullptr;
  unsigned current_ = 0;
  unsigned waiting_ = 0;
};

template <class T>
T* symbol(void* library, const char* name) {
  return reinterpret_cast<T*>(dlsym(library, name));
}

}  // namespace

HostModule::HostModule(const std::string& text)
    : library_(library_for(text)), has_barriers_(text.find("__shared__") != std::string::npos) {
  *symbol<void (*)()>(library_, "stand_in_barrier") = Fibers::barrier;
}

std::function<void()> HostModule::bind(unsigned groups, unsigned group_size, void** parameters) const {
  std::vector<std::uint64_t> slots;
  for (const int* size = symbol<const int*()>(library_, "stand_in_sizes")(); *size != 0; ++size) {
    std::memcpy(&slots.emplace_back(), *parameters++, *size);
  }
  return [*this, groups, group_size, slots]() mutable {
    const std::function<void()> item = [&, call = symbol<void(std::uint64_t*)>(library_, "stand_in_item")] {
      call(slots.data());
    };
    unsigned& group_index = *symbol<unsigned>(library_, "blockIdx");
    unsigned& item_index = *symbol<unsigned>(library_, "threadIdx");
    for (group_index = 0; group_index < groups; ++group_index) {
      if (has_barriers_) {
        Fibers::instance().run(group_size, item_index, item);
      } else {
        for (item_index = 0; item_index < group_size; ++item_index) item();
      }
    }
  };
}

}  // namespace lamina::stand_in
