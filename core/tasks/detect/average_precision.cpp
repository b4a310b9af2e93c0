#include "tasks/detect/average_precision.hpp"

#include <algorithm>
#include <bitset>
#include <numeric>
#include <utility>

#include <fmt/format.h>

namespace lamina {
namespace {

/// A box is judged at overlaps of 0.5, 0.55 and so on up to 0.95.
constexpr std::size_t levels = 10;
constexpr int recall_steps = 100;

struct Verdict {
  double score = 0;
  std::bitset<levels> is_right;
};

struct ClassRecord {
  Index objects = 0;
  std::vector<Verdict> verdicts;
};

/// At each level, each box in turn claims the free object of its class that it overlaps most.
std::vector<Verdict> judge(std::span<const Candidate> found, std::span<const Object> objects) {
  std::vector<std::bitset<levels>> claimed(objects.size());
  std::vector<double> overlaps(objects.size());
  std::vector<Verdict> verdicts;
  for (const Candidate& candidate : found) {
    std::ranges::transform(objects, overlaps.begin(), [&](const Object& object) {
      return object.id == candidate.id ? overlap(candidate.box, object.box) : 0;
    });
    Verdict& verdict = verdicts.emplace_back(Verdict{candidate.score});
    for (std::size_t level = 0; level < levels; ++level) {
      double least = static_cast<double>(levels + level) / (2 * levels);
      std::optional<std::size_t> best;
      for (std::size_t i = 0; i < objects.size(); ++i) {
        if (claimed[i][level] || overlaps[i] < least) continue;
        least = overlaps[i];
        best = i;
      }
      if (best) verdict.is_right[level] = claimed[*best][level] = true;
    }
  }
  return verdicts;
}

/// The mean, over recalls from 0 to 1, of the best precision at that recall or more. `ranked` has the best
/// first.
double average_precision(std::span<const Verdict> ranked, Index objects, std::size_t level) {
  std::vector<double> precisions;  // At each box that is right.
  for (std::size_t i = 0; i < ranked.size(); ++i) {
    if (ranked[i].is_right[level])
      precisions.push_back(static_cast<double>(precisions.size() + 1) / static_cast<double>(i + 1));
  }
  std::inclusive_scan(precisions.rbegin(), precisions.rend(), precisions.rbegin(), std::ranges::max);
  double total = 0;
  std::size_t place = 0;
  for (int step = 0; step <= recall_steps; ++step) {
    // Rounded as COCO's own tools round it, since a recall often falls on a step exactly.
    const double recall = step * (1.0 / recall_steps);
    while (static_cast<double>(place + 1) / static_cast<double>(objects) < recall) ++place;
    if (place < precisions.size()) total += precisions[place];
  }
  return total / (recall_steps + 1);
}

std::array<double, levels> precision_by_level(ClassRecord record) {
  std::ranges::stable_sort(record.verdicts, std::greater{}, &Verdict::score);
  std::array<double, levels> values{};
  for (std::size_t level = 0; level < levels; ++level)
    values[level] = average_precision(record.verdicts, record.objects, level);
  return values;
}

class AveragePrecision final : public Scorer {
 public:
  AveragePrecision(Finder find, Reading reading, double shown_above)
      : find_(std::move(find)), reading_(std::move(reading)), shown_above_(shown_above) {}

  void add(std::span<const HostTensor> outputs, const Batch& batch) override {
    for (Index sample = 0; sample < std::ssize(batch.objects); ++sample, ++samples_) {
      const std::vector<Object>& objects = batch.objects[sample];
      const std::vector<Candidate> found = find_(outputs, batch, sample);
      const std::vector<Verdict> verdicts = judge(found, objects);
      for (const Object& object : objects) ++classes_[object.id].objects;
      for (std::size_t i = 0; i < found.size(); ++i) classes_[found[i].id].verdicts.push_back(verdicts[i]);
      note_mistakes(objects, found, verdicts);
    }
  }

  void merge(const Team& team) override {
    mistakes_.merge(team, samples_);
    samples_ = team.total(samples_);
    std::vector<std::array<Index, 3>> sizes;
    std::vector<Verdict> verdicts;
    for (const auto& [id, record] : std::exchange(classes_, {})) {
      sizes.push_back({id, record.objects, std::ssize(record.verdicts)});
      verdicts.insert(verdicts.end(), record.verdicts.begin(), record.verdicts.end());
    }
    verdicts = team.joined(verdicts);
    auto next = verdicts.begin();
    for (const auto& [id, objects, boxes] : team.joined(sizes)) {
      ClassRecord& record = classes_[id];
      record.objects += objects;
      record.verdicts.insert(record.verdicts.end(), next, next + boxes);
      next += boxes;
    }
  }

  [[nodiscard]] std::vector<Metric> metrics() const override {
    double loose = 0;
    double overall = 0;
    double count = 0;
    for (const auto& [id, record] : classes_) {
      if (record.objects == 0) continue;
      const std::array<double, levels> values = precision_by_level(record);
      loose += values[0];
      overall += std::accumulate(values.begin(), values.end(), 0.0) / levels;
      ++count;
    }
    count = std::max(count, 1.0);
    return {{"ap50", loose / count, true}, {"ap", overall / count, true}};
  }

  [[nodiscard]] double merit() const override { return metrics().back().value; }

  [[nodiscard]] Breakdown breakdown() const override {
    Breakdown result{.class_metric = "ap50", .mistakes = mistakes_.kept()};
    for (const auto& [id, record] : classes_) {
      if (record.objects > 0)
        result.classes.push_back(
            {id, reading_.class_name(id), record.objects, precision_by_level(record)[0]});
    }
    return result;
  }

 private:
  using Counts = std::map<Index, Index>;

  /// As in "2 × dog, 1 × cat".
  [[nodiscard]] std::string counts_text(const Counts& counts) const {
    std::vector<std::string> parts;
    parts.reserve(counts.size());
    for (const auto& [id, count] : counts)
      parts.push_back(fmt::format("{} × {}", count, reading_.class_name(id)));
    return parts.empty() ? "nothing" : fmt::to_string(fmt::join(parts, ", "));
  }

  void note_mistakes(std::span<const Object> objects, std::span<const Candidate> found,
                     std::span<const Verdict> verdicts) {
    Counts wanted;
    Counts given;
    Index right = 0;
    Index wrong = 0;
    for (const Object& object : objects) ++wanted[object.id];
    for (std::size_t i = 0; i < found.size() && found[i].score > shown_above_; ++i) {
      ++given[found[i].id];
      ++(verdicts[i].is_right[0] ? right : wrong);
    }
    const Index missed = std::ssize(objects) - right;
    const auto badness = static_cast<double>(missed + wrong);
    if (badness == 0 || !mistakes_.admits(badness)) return;
    mistakes_.add({samples_, badness, counts_text(wanted),
                   fmt::format("{} ({} missed, {} wrong)", counts_text(given), missed, wrong)});
  }

  Finder find_;
  Reading reading_;
  double shown_above_;
  std::map<Index, ClassRecord> classes_;
  Index samples_ = 0;
  WorstMistakes mistakes_;
};

}  // namespace

std::unique_ptr<Scorer> make_average_precision(Finder find, Reading reading, double shown_above) {
  return std::make_unique<AveragePrecision>(std::move(find), std::move(reading), shown_above);
}

}  // namespace lamina
