#include "cli/progress_bar.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/text.hpp"

namespace lamina::cli {
namespace {

constexpr double seconds_between_redraws = 0.2;
constexpr double seconds_between_lines = 5;
constexpr Index widest_bar = 30;
constexpr const char* erase_line = "\r\x1b[K";

bool errors_go_to_terminal() {
  const char* kind = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

Index terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar(bool quiet, std::string unit)
    : quiet_(quiet), on_terminal_(errors_go_to_terminal()), unit_(std::move(unit)) {}

void ProgressBar::update(const std::string& title, const Progress& progress) {
  if (quiet_) return;
  const double now = clock_.seconds();
  if (!first_) {
    first_ = {now, progress.done};
    shown_at_ = now;
  }
  if (now - shown_at_ < (on_terminal_ ? seconds_between_redraws : seconds_between_lines)) return;
  shown_at_ = now;

  const std::string tail = figures(progress, now);
  if (!on_terminal_) {
    fmt::print(stderr, "{} {}\n", title, tail);
    return;
  }
  // A line that wrapped could not be erased.
  const Index room = terminal_width() - 1;
  const Index width = std::clamp<Index>(room - std::ssize(title) - std::ssize(tail) - 4, 0, widest_bar);
  const std::string filled(width * progress.done / progress.total, '=');
  const std::string line = fmt::format("{} [{:<{}}] {}", title, filled, width, tail);
  fmt::print(stderr, "{}{}", erase_line, line.substr(0, room));
  visible_ = true;
}

void ProgressBar::clear() noexcept {
  if (std::exchange(visible_, false)) std::fputs(erase_line, stderr);
}

ReadingProgress ProgressBar::for_reading() {
  return [this](Index done, Index total) {
    update("reading", {done, total});
    if (done < total) return;
    clear();
    first_.reset();
  };
}

std::string ProgressBar::figures(const Progress& progress, double now) const {
  const Mark first = first_.value_or(Mark{});
  const double rate = static_cast<double>(progress.done - first.done) / (now - first.seconds);
  return fmt::format("{:3}%{}  {:.0f} {}/s  {} left", 100 * progress.done / progress.total,
                     progress.loss ? fmt::format("  loss {:#.4g}", *progress.loss) : "",
                     progress.rate.value_or(rate), unit_,
                     clock_text(static_cast<double>(progress.total - progress.done) / rate));
}

}  // namespace lamina::cli
