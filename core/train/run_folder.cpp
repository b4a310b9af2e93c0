#include "train/run_folder.hpp"

#include <algorithm>
#include <charconv>

#include <dirent.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "formats/files.hpp"
#include "formats/yaml.hpp"
#include "train/run_log.hpp"

namespace lamina {
namespace {

namespace fs = std::filesystem;

constexpr const char* parent_name = "runs";
constexpr std::array run_files = {RunFolder::best_name,   RunFolder::last_name, RunFolder::config_name,
                                  RunFolder::report_name, RunLog::metrics_name, RunLog::events_name};

fs::path numbered_path(const std::string& name, Index number) {
  return fs::path(parent_name) / fmt::format("{}-{}", name, number);
}

/// The highest N of a runs/NAME-N, or 0.
Index highest_number(const std::string& name) {
  const std::string prefix = name + "-";
  int highest = 0;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(parent_name, absent)) {
    const std::string other = entry.path().filename().string();
    if (!other.starts_with(prefix)) continue;
    int number = 0;
    const char* end = other.data() + other.size();
    if (std::from_chars(&other[prefix.size()], end, number).ptr == end) highest = std::max(highest, number);
  }
  return highest;
}

/// The system releases it when the process ends, however it ends. A file system without locks gives none.
std::shared_ptr<void> lock_folder(const fs::path& path) {
  DIR* folder = opendir(path.c_str());
  if (folder == nullptr) return {};
  std::shared_ptr<DIR> lock(folder, closedir);
  if (flock(dirfd(folder), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(Fault::usage, fmt::format("{} is in use by a run that is still going", path.string()));
  }
  return lock;
}

/// A process that is killed as it writes leaves these.
void remove_partial_files(const fs::path& folder) {
  for (const auto& entry : fs::directory_iterator(folder)) {
    const fs::path name = entry.path().filename();
    if (name.extension() == ".partial" && std::ranges::count(run_files, name.stem().stem()) > 0)
      fs::remove(entry.path());
  }
}

}  // namespace

RunFolder::RunFolder(fs::path path, Use use) : path_(std::move(path)), use_(use) {
  if (path_.empty()) throw Error(Fault::usage, "the run's folder has an empty name");
  if (fs::is_directory(path_)) claim();
}

RunFolder RunFolder::numbered(const std::string& name, Use use) {
  if (use == Use::start) {
    RunFolder folder;
    folder.name_ = name;
    return folder;
  }
  const Index number = highest_number(name);
  if (number == 0) {
    throw Error(Fault::usage, fmt::format("there is no {}/{}-N to resume; name the run's folder with --out",
                                          parent_name, name));
  }
  return RunFolder(numbered_path(name, number), use);
}

RunFolder RunFolder::shared(const Team& team, const std::function<RunFolder()>& choose) {
  RunFolder folder = team.leads() ? choose() : RunFolder();
  const std::string resumed =
      team.joined(std::vector{folder.has_checkpoint() ? folder.path_.string() : ""})[0];
  if (team.leads() || resumed.empty()) return folder;
  folder.path_ = resumed;
  folder.use_ = Use::watch;
  if (!fs::exists(folder.path_ / last_name)) {
    throw Error(Fault::data,
                fmt::format("{} is not on this rank's host; to resume, every rank must be able to read it",
                            (folder.path_ / last_name).string()));
  }
  return folder;
}

bool RunFolder::has_checkpoint() const {
  return use_ == Use::watch || (use_ == Use::resume && lock_ && fs::exists(path_ / last_name));
}

void RunFolder::claim() {
  lock_ = lock_folder(path_);
  const auto holds = [&](const char* name) { return fs::exists(path_ / name); };
  // Before its first checkpoint a run has nothing to lose, and it is known by its log.
  if (use_ == Use::resume && (holds(last_name) || (holds(RunLog::events_name) && !holds(best_name)))) return;
  for (const char* name : run_files) {
    if (!holds(name)) continue;
    throw Error(
        Fault::usage,
        fmt::format("{} already holds a run ({}); {}choose another folder with --out", path_.string(), name,
                    use_ == Use::start ? "go on with it by --resume, or " : "it has no checkpoint, so "));
  }
}

std::optional<Checkpoint> RunFolder::checkpoint(const Registry& registry) const {
  if (!has_checkpoint()) return {};
  return read_checkpoint(path_ / last_name, registry);
}

void RunFolder::open(const Setting& config) {
  if (path_.empty()) {
    make_folder(parent_name);
    Index number = highest_number(name_);
    while (!fs::create_directory(path_ = numbered_path(name_, ++number))) {
    }
  }
  make_folder(path_);
  if (!lock_) {
    // It was not there at first, so whatever it holds now is another run's.
    use_ = Use::start;
    claim();
  }
  remove_partial_files(path_);
  // The log comes first, as it marks the folder as this run's.
  std::ofstream(path_ / RunLog::events_name, std::ios::app).flush();
  write_atomically(path_ / config_name, yaml_text(config));
}

}  // namespace lamina
