#include "kernels/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/powers.hpp"
#include "source/ports.hpp"
#include "text/text.hpp"

namespace lamina::gpu {
namespace {

/// Moving an element takes about as long as this many multiply-adds in a product.
constexpr Index work_per_read = 32;
/// One read may loop over its lanes, and lie in loops of its own.
constexpr Index turns_per_read = 12;
/// 64 blocks of 64 terms keep a sum accurate.
constexpr Index longest_run = 4096;

Index usual_group(const Profile& profile) {
  if (profile.style == Style::serial) return 1;
  return power_below(std::min<Index>(profile.group_size, profile.style == Style::shared ? 256 : 64));
}

/// How many vectors, or terms, some of the sweep's coordinates run over.
Index count_of(const Sweep& sweep, const std::vector<int>& axes) {
  Index count = 1;
  for (const int axis : axes)
    count *= ceil_div(sweep.extents[axis], axis == sweep.vector_axis ? sweep.lanes : 1);
  return count;
}

/// Statements that turn the variable `flat` into these coordinates.
std::string unflatten(Source& source, const Sweep& sweep, const std::vector<int>& axes,
                      std::string_view flat) {
  std::string text;
  for (std::size_t at = axes.size(); at-- > 1;) {
    const std::string count = source.size(count_of(sweep, {axes[at]}));
    text += fmt::format("  int i{0} = MOD({1}, {2});\n  {1} = DIV({1}, {2});\n", axes[at], flat, count);
  }
  return axes.empty() ? text : text + fmt::format("  int i{} = {};\n", axes[0], flat);
}

std::string kept_coordinates(Source& source, const Sweep& sweep) {
  const std::string text = unflatten(source, sweep, sweep.kept, "index");
  return text + fmt::format("  i{0} *= LANES;\n  int count = {1} - i{0};\n", sweep.vector_axis,
                            source.size(sweep.extents[sweep.vector_axis]));
}

void append_each(Pipeline& pipeline, const Sweep& sweep) {
  const Index count = count_of(sweep, sweep.kept);
  const Index group = usual_group(pipeline.profile());
  const Index run = pipeline.profile().style == Style::serial
                        ? std::clamp<Index>(power_below(most_reads(pipeline.profile()) / sweep.cost), 1, 32)
                        : 1;
  Source source(pipeline.device(), sweep.lanes, group, count * sweep.lanes * sweep.cost * work_per_read);
  const Printed visit = sweep.visit(source);
  source.print("FUNCTION void visit(CONTEXT, int index) {{\n{}{}}}\n", kept_coordinates(source, sweep),
               visit.statements);
  source.constant("RUN", run);
  source.size("COUNT", count);
  source.append(text::each);
  pipeline.add(pipeline.finish(std::move(source), ceil_div(count, group * run)));
}

/// What one word of a `Totals` holds.
enum class Part : std::uint8_t { sum, rank, place };

std::vector<Part> parts_for(const std::vector<Reducer>& reducers) {
  std::vector<Part> parts;
  for (const Reducer reducer : reducers) {
    parts.push_back(reducer == Reducer::sum ? Part::sum : Part::rank);
    if (reducer == Reducer::argmax) parts.push_back(Part::place);
  }
  return parts;
}

/// A part's text for each job. {0} is its number, {1} the one before, and {2} the term.
struct PartText {
  const char* from_term;
  const char* combined;
  const char* to_total;
};

const PartText& text_of(Part part) {
  static constexpr std::array<PartText, 3> texts = {
      {{"as_word({2})", "add_bits(a.part[{0}], b.part[{0}])", "as_real(totals.part[{0}])"},
       {"rank_of({2})", "word_max(a.part[{0}], b.part[{0}])", "from_rank(totals.part[{0}])"},
       {"{2}", "place_of_first_maximum(a.part[{1}], a.part[{0}], b.part[{1}], b.part[{0}])",
        "totals.part[{0}]"}}};
  return texts.at(static_cast<std::size_t>(part));
}

/// How one stage of a reduction is shared out: see text/reduce.kernel.
struct Division {
  bool tree = false;
  Index group = 1;
  Index rows = 1;
  Index run = 1;
  Index slices = 1;
  Index groups_in_slice = 1;
};

class Reduction {
 public:
  Reduction(Pipeline& pipeline, const Sweep& sweep)
      : pipeline_(&pipeline),
        sweep_(&sweep),
        parts_(parts_for(sweep.reducers)),
        count_(count_of(sweep, sweep.kept)) {}

  /// Two stages are enough for 16 million terms, or far more where items share them.
  void append() {
    std::optional<Tensor> partials;
    do {
      partials = append_stage(partials);
    } while (partials);
  }

 private:
  [[nodiscard]] Division divide(Index terms, bool is_first) const {
    const Profile& profile = pipeline_->profile();
    const Index group_room = profile.shared_bytes / (std::ssize(parts_) * sweep_->lanes * 4);
    Division division{.tree = profile.style == Style::shared && terms >= 16 && group_room >= 32,
                      .group = usual_group(profile)};
    if (division.tree) {
      division.group = std::min(division.group, power_below(group_room));
      // Neighbouring items should read neighbouring memory; the few partial results need only be shared out.
      const Index most_columns = is_first ? 32 : 2;
      const Index columns = is_first && sweep_->lanes == 1 && sweep_->extents[sweep_->kept.back()] == 1
                                ? 1
                                : std::min({power_above(count_), most_columns, division.group});
      division.rows = std::min(division.group / columns, power_below(terms / 4));
    }
    division.groups_in_slice = ceil_div(count_, division.group / division.rows);

    const Index cost = is_first ? sweep_->cost : std::ssize(parts_);
    const Index turns = ceil_div(terms, division.rows);
    const Index most = std::clamp<Index>(most_reads(profile) / (cost + std::ssize(parts_)), 2, longest_run);
    division.run = std::min(turns, most);
    if (is_first && count_ * terms * cost >= 4096) {
      // With no tree, the second stage is as serial as the first, and neither should be the longer.
      const auto balanced = static_cast<Index>(std::sqrt(static_cast<double>(terms)));
      const Index least = division.tree ? 4 : std::max<Index>(balanced, 64);
      const Index filling = ceil_div(turns, ceil_div(8 * profile.compute_units, division.groups_in_slice));
      // A processor's items take the same rows one after another, so those must stay in its cache.
      const Index cached = profile.style == Style::serial ? 256 : unlimited;
      division.run = std::min(division.run, std::max(least, std::min(filling, cached)));
    }
    division.slices = ceil_div(turns, division.run);
    return division;
  }

  /// One assignment to `name` for each part.
  [[nodiscard]] std::string fill(std::string_view name, const char* PartText::* job,
                                 const std::vector<std::string>& terms = {}) const {
    std::string text = fmt::format("  Totals {};\n", name);
    for (int i = 0; i < std::ssize(parts_); ++i) {
      const std::string value =
          fmt::format(fmt::runtime(text_of(parts_[i]).*job), i, i - 1, terms.empty() ? "" : terms[i]);
      text += fmt::format("  {}.part[{}] = {};\n", name, i, value);
    }
    return text + fmt::format("  return {};\n", name);
  }

  [[nodiscard]] std::string first_term(Source& source) const {
    const Printed visit = sweep_->visit(source);
    std::string text = kept_coordinates(source, *sweep_);
    text += unflatten(source, *sweep_, sweep_->reduced, "turn");
    return text + visit.statements + fill("totals", &PartText::from_term, visit.results);
  }

  [[nodiscard]] static std::string partial_term(Source& source, const Tensor& partials) {
    define_reader(source, "read_partial", partials, {2});
    return "  Totals totals;\n"
           "  UNROLL for (int i = 0; i < PARTS; ++i) totals.part[i] = read_partial(context, turn, i, index * "
           "LANES, LANES);\n"
           "  return totals;\n";
  }

  [[nodiscard]] static std::string partial_finish(Source& source, const Tensor& partials) {
    define_writer(source, "write_partial", partials, {2});
    return "  UNROLL for (int i = 0; i < PARTS; ++i) write_partial(context, slice, i, index * LANES, LANES, "
           "totals.part[i]);\n";
  }

  [[nodiscard]] std::string last_finish(Source& source) const {
    std::vector<std::string> totals;
    totals.reserve(parts_.size());
    for (const Part part : parts_)
      totals.push_back(fmt::format(fmt::runtime(text_of(part).to_total), totals.size()));
    std::string text = kept_coordinates(source, *sweep_);
    for (const int axis : sweep_->reduced) text += fmt::format("  int i{} = 0;\n", axis);
    return text + sweep_->finish(source, totals);
  }

  /// Returns the partial results that it leaves for another.
  std::optional<Tensor> append_stage(const std::optional<Tensor>& earlier) {
    const Index terms = earlier ? earlier->axes[0].extent : count_of(*sweep_, sweep_->reduced);
    const Division division = divide(terms, !earlier);
    std::optional<Tensor> partials;
    if (division.slices > 1) {
      const Shape shape = {division.slices, std::ssize(parts_), count_ * sweep_->lanes};
      partials = pipeline_->temporary(Tensor::dense(shape, DType::u32));
    }

    const Index reads = count_ * sweep_->lanes * terms * (earlier ? 1 : sweep_->cost);
    Source source(pipeline_->device(), sweep_->lanes, division.group, reads * work_per_read);
    source.constant("PARTS", std::ssize(parts_));
    source.constant("TREE", division.tree ? 1 : 0);
    division.tree ? source.size("ROWS", division.rows) : source.constant("ROWS", 1);
    source.constant("FEW_LOADS", earlier || (source.baked() && sweep_->cost <= 4) ? 1 : 0);
    source.size("RUN", division.run);
    source.size("COUNT", count_);
    source.size("TERMS", terms);
    if (division.tree) source.share({"word", "tree", std::ssize(parts_) * division.group});

    source.append(text::totals);
    source.print("FUNCTION Totals combine(Totals a, Totals b) {{\n{}}}\n", fill("both", &PartText::combined));
    source.print("FUNCTION Totals term(CONTEXT, int index, int turn) {{\n{}}}\n",
                 earlier ? partial_term(source, *earlier) : first_term(source));
    source.print("FUNCTION void finish(CONTEXT, int index, int slice, Totals totals) {{\n{}}}\n",
                 partials ? partial_finish(source, *partials) : last_finish(source));
    source.append(text::reduce);
    pipeline_->add(pipeline_->finish(std::move(source), division.slices * division.groups_in_slice));
    return partials;
  }

  Pipeline* pipeline_;
  const Sweep* sweep_;
  std::vector<Part> parts_;
  Index count_;  ///< Of kept vectors.
};

Index widest_lanes(const GpuDevice& device) {
  return device.activation_layout().texture ? 4 : device.profile().lanes;
}

}  // namespace

void append_sweep(Pipeline& pipeline, const Sweep& sweep) {
  require_countable("a pass", count_of(sweep, sweep.kept) * sweep.lanes);
  require_countable("a reduction", count_of(sweep, sweep.reduced));
  sweep.reducers.empty() ? append_each(pipeline, sweep) : Reduction(pipeline, sweep).append();
}

Index lanes_dividing(const GpuDevice& device, Index extent) {
  // An NVIDIA GPU reaches its memory's speed with 16 bytes a thread.
  const bool halves_on_cuda =
      device.profile().dialect == Dialect::cuda && device.activation_layout().encoding != Encoding::exact;
  Index lanes = halves_on_cuda ? 8 : widest_lanes(device);
  while (extent % lanes != 0) lanes /= 2;
  return lanes < 4 ? 1 : lanes;
}

Index lanes_covering(const GpuDevice& device, Index extent) {
  if (device.activation_layout().texture) return 4;
  return extent == 1 ? 1 : std::clamp<Index>(power_above(extent), 4, widest_lanes(device));
}

Index channel_lanes(const GpuDevice& device, Index channels) {
  return device.activation_layout().texture ? 4 : lanes_dividing(device, channels);
}

Index most_reads(const Profile& profile) { return profile.loop_turns / turns_per_read; }

}  // namespace lamina::gpu
