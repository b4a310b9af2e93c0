// Direct convolution, for any window and any groups, in all three directions.
//
// A block's data is staged once. The filters slide over it to give the result; the weight gradient pairs it
// with the other activation. When both gradients run together, the data is dy, and they share it.

#include "conv/direct/direct.hpp"

#include "conv/direct/slide.hpp"
#include "conv/direct/split.hpp"
#include "conv/direct/weight_grad.hpp"
#include "shares.hpp"

namespace lamina::cpu {
namespace {

/// The weight gradient alone goes forward: it slides over x, whose channels may be few, and not over dy.
ConvProblem oriented(ConvProblem problem) {
  if (!problem.gives_result) {
    std::swap(problem.data, problem.x);
    problem.result_shape = problem.x.shape;
    problem.backward = false;
  }
  return problem;
}

/// Whether bf16 is asked for, and saves more than rounding costs: odd groups are rounded one at a time.
bool uses_pairs(const ConvProblem& problem, const CpuDevice& device) {
  constexpr Index rounding_cost = 12;  // In multiply-adds.
  if (device.precision() != Precision::bf16) return false;
  const Index width = problem.data.shape[1] / problem.conv.groups;
  if (!problem.gives_result || width % 2 == 0) return true;
  const Index vectors = ceil_div(problem.result_shape[1] / problem.conv.groups, device.simd().lanes);
  const Window& window = problem.conv.window;
  return width / 2 * vectors * element_count(window.kernel) > rounding_cost * element_count(window.stride);
}

class DirectKernel final : public ConvKernel {
 public:
  DirectKernel(const Node& node, const CpuDevice& device)
      : DirectKernel(node, device, oriented(ConvProblem(node))) {}

  [[nodiscard]] std::string variant() const override {
    return std::string("direct") + (pairs_ ? " bf16" : "") + (split_.shared ? " shared" : "");
  }

  Resources prepare(const Node& node) override {
    const ConvProblem problem = oriented(ConvProblem(node));
    Reader data(node, problem.data, *device_);
    bands_ = std::make_unique<Bands>(problem.conv.window, problem.backward, data.extents(),
                                     Extents(problem.result_shape),
                                     Bands::Wishes{.block_cells = split_.block_cells,
                                                   .workers = split_.shared ? 1 : split_.workers,
                                                   .data_in_place = data.is_bare() && !pairs_});
    if (!split_.shared) split_.workers = std::min(split_.workers, bands_->count());

    WorkspaceLayout block;
    data_ = std::make_unique<Operand>(std::move(data), data_forms(problem), bands_->staged_pixels(),
                                      device_->simd().set, block);
    Resources resources;
    if (problem.gives_result) {
      slide_ = std::make_unique<Slide>(
          Writer(node, problem.result, *device_),
          DirectFilters(problem.weights, problem.conv.groups, problem.backward, *bands_, pairs_, *device_),
          *bands_, *data_, pairs_, simd_, block);
      const DirectFilters& filters = slide_->filters();
      resources.packings.push_back(pack_weights(node, problem.weights, std::max<Index>(filters.floats(), 1),
                                                std::bind_front(&DirectFilters::pack, &filters)));
      filters_input_ = resources.packings[0].input;
    }
    if (problem.gives_weight_grad) {
      weight_grad_ = std::make_unique<WeightGrad>(
          Reader(node, problem.x, *device_),
          DirectFilters(problem.weight_grad, problem.conv.groups, problem.backward, *bands_, false, *device_),
          *bands_, *data_, pairs_, *device_, block);
      weight_grad_output_ = position_of(problem.weight_grad, node.outputs);
    }
    block_floats_ = block.floats();
    resources.workspace_bytes = bytes_of(lay_out_workspace());
    return resources;
  }

  void run(const Arguments& arguments) override {
    workspace_ = arguments.workspace.data<float>();
    data_->port().begin(arguments);
    if (slide_) slide_->begin(arguments, arguments.inputs[filters_input_].data<float>());
    if (weight_grad_) weight_grad_->partner().port().begin(arguments);
    if (split_.shared) {
      run_shared();
    } else {
      device_->parallel(split_.workers, [&](Index worker) { run_alone(worker); });
    }
    if (slide_) slide_->port().end();
    if (weight_grad_) {
      weight_grad_->sums().unpack(sums(0), copies_of_sums(), sums_floats_,
                                  arguments.outputs[weight_grad_output_].data<float>());
    }
  }

 private:
  DirectKernel(const Node& node, const CpuDevice& device, const ConvProblem& problem)
      : ConvKernel(node, device),
        pairs_(uses_pairs(problem, device)),
        split_(problem, pairs_, device.workers_for(multiply_adds(node) / simd_.lanes)) {}

  [[nodiscard]] OperandForms data_forms(const ConvProblem& problem) const {
    OperandForms forms{.lies_as_tensor = bands_->data_lies_as_tensor()};
    if (pairs_ && problem.gives_result) forms.group_channels = problem.data.shape[1] / problem.conv.groups;
    if (pairs_ && problem.gives_weight_grad) {
      forms.pixel_distance = std::min(bands_->cell_step(), bands_->staged_pixels());
      forms.disjoint = bands_->is_flat();
    }
    return forms;
  }

  Index lay_out_workspace() {
    const auto line_room = [&](const Operand& operand) {
      return round_up(operand.line_room(bands_->longest_line(operand.channels())), line_floats);
    };
    line_floats_ = std::max(line_room(*data_), weight_grad_ ? line_room(weight_grad_->partner()) : 0);
    sums_floats_ = weight_grad_ ? round_up(weight_grad_->sums().floats(), line_floats) : 0;
    WorkspaceLayout layout;
    layout.reserve((split_.shared ? bands_->blocks() : split_.workers) * block_floats_);
    lines_at_ = layout.reserve(split_.workers * line_floats_);
    sums_at_ = layout.reserve(copies_of_sums() * sums_floats_);
    return layout.floats();
  }

  [[nodiscard]] Index copies_of_sums() const { return split_.shared ? 1 : split_.workers; }
  [[nodiscard]] float* sums(Index copy) const { return workspace_ + sums_at_ + copy * sums_floats_; }
  [[nodiscard]] float* buffers(Index slot) const { return workspace_ + slot * block_floats_; }
  [[nodiscard]] Room room(Index worker, Index slot) const {
    return {worker, buffers(slot), workspace_ + lines_at_ + worker * line_floats_};
  }
  [[nodiscard]] bool needs_staging() const {
    return data_->needs_staging() || (weight_grad_ && weight_grad_->partner().needs_staging());
  }
  [[nodiscard]] bool needs_writing() const { return slide_ && !slide_->finishes(); }

  /// `is_mine()` is asked once for each line.
  template <class IsMine>
  void stage(const Block& block, const Room& room, IsMine is_mine) {
    if (data_->needs_staging()) {
      bands_->for_each_data_line(block, [&](const Line& line) {
        if (is_mine()) data_->stage(line, room);
      });
    }
    if (weight_grad_ && weight_grad_->partner().needs_staging()) {
      bands_->for_each_result_line(block, weight_grad_->row_cells(), [&](const Line& line, bool meets_taps) {
        if (meets_taps && is_mine()) weight_grad_->partner().stage(line, room);
      });
    }
  }

  template <class IsMine>
  void write(const Block& block, const Room& room, IsMine is_mine) {
    bands_->for_each_result_line(block, bands_->cells_across(), [&](const Line& line, bool /*meets_taps*/) {
      if (is_mine()) slide_->write(room.worker, line, room.block);
    });
  }

  /// What is next written, and what the next block will read.
  [[nodiscard]] Prefetch anticipate(const Block& block, const Block& next) const {
    Prefetch prefetch;
    if (!bands_->skips_rows()) data_->port().anticipate(next.data, prefetch);
    if (weight_grad_) weight_grad_->partner().port().anticipate(next.result, prefetch);
    if (slide_) slide_->port().anticipate(slide_->finishes() ? next.result : block.result, prefetch);
    prefetch.spread_over((slide_ ? slide_->tiles(block) : 0) + (weight_grad_ ? weight_grad_->tiles() : 0));
    return prefetch;
  }

  void run_alone(Index worker) {
    const auto every_line = [] { return true; };
    const Range mine = Range{0, bands_->count()}.share(worker, split_.workers);
    const Room own = room(worker, worker);
    for (Block block = bands_->first_block(mine); block.rows > 0;) {
      const Block next = bands_->first_block({block.bands.end, mine.end});
      const bool is_first = block.bands.begin == mine.begin;
      stage(block, own, every_line);
      Prefetch prefetch = anticipate(block, next);
      if (weight_grad_) {
        const Range rows{0, weight_grad_->sums().rows()};
        for (const DirectFilters::Panel& panel : weight_grad_->sums().panels())
          weight_grad_->multiply(block, own.block, panel, rows, sums(worker), !is_first, &prefetch);
      }
      if (slide_) {
        const Range cells{0, block.rows * block.columns};
        for (const DirectFilters::Panel& panel : slide_->filters().panels())
          slide_->multiply(block, own.block, panel, cells, is_first || split_.filters_stream, &prefetch);
      }
      if (needs_writing()) write(block, own, every_line);
      block = next;
    }
  }

  /// Calls `work(block, room, is_mine)` for every block on every worker. The workers take lines in turn.
  template <class Work>
  void share_lines(Work work) {
    device_->parallel(split_.workers, [&](Index worker) {
      Index line = 0;
      for (Index number = 0; number < bands_->blocks(); ++number)
        work(bands_->block(number), room(worker, number), [&] { return line++ % split_.workers == worker; });
    });
  }

  void run_shared() {
    if (needs_staging()) share_lines([&](const auto&... arguments) { stage(arguments...); });
    device_->parallel(split_.workers, [&](Index worker) {
      if (weight_grad_) add_share_of_sums(worker);
      if (slide_) slide_share_of_filters(worker);
    });
    if (needs_writing()) share_lines([&](const auto&... arguments) { write(arguments...); });
  }

  /// Workers divide the longer side of the gradient, and so each reads a part of the wider activation.
  void add_share_of_sums(Index worker) const {
    const std::span panels = weight_grad_->sums().panels();
    const Range rows{0, weight_grad_->sums().rows()};
    const bool by_rows = rows.size() >= std::ssize(panels) * weight_grad_->sums().panel_width();
    for (Index number = 0; number < bands_->blocks(); ++number) {
      const Block block = bands_->block(number);
      const auto add = [&](Index panel, Range some) {
        weight_grad_->multiply(block, buffers(number), panels[panel], some, sums(0), number > 0, nullptr);
      };
      if (by_rows) {
        for (Index panel = 0; panel < std::ssize(panels); ++panel)
          add(panel, rows.share(worker, split_.workers));
      } else {
        for_each_share(std::ssize(panels), rows.size(), worker, split_.workers, add);
      }
    }
  }

  /// Workers divide the blocks if there are enough of them, and otherwise the filters.
  void slide_share_of_filters(Index worker) const {
    const Index panels = std::ssize(slide_->filters().panels());
    const Index blocks = bands_->blocks();
    const bool by_blocks = blocks >= split_.workers;
    const auto multiply = [&](Index piece, Range cells) {
      const Index number = by_blocks ? piece / panels : piece % blocks;
      const Index panel = by_blocks ? piece % panels : piece / blocks;
      const Block block = bands_->block(number);
      cells.end = std::min(cells.end, block.rows * block.columns);
      if (cells.size() > 0)
        slide_->multiply(block, buffers(number), slide_->filters().panels()[panel], cells, true, nullptr);
    };
    for_each_share(panels * blocks, bands_->rows_in_block() * bands_->cells_across(), worker, split_.workers,
                   multiply);
  }

  bool pairs_;
  Split split_;
  std::unique_ptr<Bands> bands_;
  std::unique_ptr<Operand> data_;
  std::unique_ptr<Slide> slide_;
  std::size_t filters_input_ = 0;
  std::unique_ptr<WeightGrad> weight_grad_;
  std::size_t weight_grad_output_ = 0;

  Index block_floats_ = 0;
  Index lines_at_ = 0;
  Index line_floats_ = 0;
  Index sums_at_ = 0;
  Index sums_floats_ = 0;
  float* workspace_ = nullptr;  ///< Of the run under way.
};

}  // namespace

Offer make_direct(const Node& node, const CpuDevice& device) { return accept<DirectKernel>(node, device); }

}  // namespace lamina::cpu
