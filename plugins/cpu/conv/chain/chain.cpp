// Runs a block's convolutions together, a few rows at a time, so that the tensors between them stay in the
// cache of one core.

#include <stdexcept>

#include "conv/chain/pooled.hpp"
#include "conv/chain/slice.hpp"
#include "kernels.hpp"

namespace lamina::cpu {
namespace {

class ChainKernel final : public ConvKernel {
 public:
  ChainKernel(const Node& node, const Block& block, Division division, const CpuDevice& device)
      : ConvKernel(node, device), weights_(block.weights()), division_(division) {}

  [[nodiscard]] std::string variant() const override {
    return division_.slices > 1 ? "depthwise block in slices" : "depthwise block";
  }

  [[nodiscard]] std::optional<Layout> layout(const Value& operand) const override {
    return contains(weights_, operand) ? Layout::plain() : ConvKernel::layout(operand);
  }

  Resources prepare(const Node& node) override {
    // The values now have their layouts, and some another id.
    const std::optional<Block> settled = Block::match(node, device_->simd());
    if (!settled) throw std::logic_error("a chain has changed its form since it was accepted");
    const Block& block = *settled;
    reader_ = std::make_unique<Reader>(node, block.first().data, *device_);
    writer_ = std::make_unique<Writer>(node, block.last().result, *device_);

    WorkspaceLayout layout;
    if (division_.slices > 1) {
      sums_floats_ = round_up(block.last().result.size(), line_floats);
      layout.reserve(division_.slices * sums_floats_);
    }
    std::array<Index, 3> packed{};
    const Slice::Context context{&node, &block, device_, division_, reader_.get(), writer_.get()};
    for (Index slice = 0; slice < division_.slices; ++slice) {
      const Range groups =
          slice_of(block.depthwise.conv.conv.groups, slice, division_.slices, device_->simd().lanes);
      slices_.push_back(std::make_unique<Slice>(context, groups, layout, packed));
    }

    Resources resources{.workspace_bytes = bytes_of(layout.floats())};
    const auto ask_to_pack = [&](Stage stage, const ChainLink& link) {
      resources.packings.push_back(pack_weights(node, link.conv.weights, packed[stage],
                                                std::bind_front(&ChainKernel::pack, this, stage)));
      filters_inputs_[stage] = resources.packings.back().input;
    };
    if (block.expand) ask_to_pack(expansion, *block.expand);
    ask_to_pack(filtering, block.depthwise);
    if (block.project) ask_to_pack(projection, *block.project);
    return resources;
  }

  void run(const Arguments& arguments) override {
    reader_->begin(arguments);
    writer_->begin(arguments);
    for (const auto& slice : slices_) slice->begin(arguments);
    device_->parallel(workers(), [&](Index worker) {
      BlockFilters filters{};
      std::ranges::transform(filters_inputs_, filters.begin(),
                             [&](std::size_t input) { return arguments.inputs[input].data<float>(); });
      auto* workspace = arguments.workspace.data<float>();
      const Index slice = worker % division_.slices;
      slices_[slice]->run(worker, filters, workspace,
                          division_.slices > 1 ? workspace + slice * sums_floats_ : nullptr);
    });
    if (division_.slices > 1) add_slices(arguments.workspace.data<float>());
    writer_->end();
  }

 private:
  [[nodiscard]] Index workers() const { return division_.bands * division_.slices; }

  void pack(Stage stage, const float* weights, float* filters) const {
    device_->parallel(division_.slices, [&](Index slice) { slices_[slice]->pack(stage, weights, filters); });
  }

  /// A worker adds to the sums of its own slice, which are in its cache.
  void add_slices(float* sums) {
    const Extents& result = writer_->extents();
    device_->parallel(workers(), [&](Index worker) {
      const Range pixels = Range{0, result.row_start(result.images, 0, 0)}.share(worker, workers());
      const Index floats = pixels.size() * result.channels;
      const auto part = [&](Index slice) {
        return sums + slice % division_.slices * sums_floats_ + pixels.begin * result.channels;
      };
      float* own = part(worker);
      for (Index other = 1; other < division_.slices; ++other)
        std::transform(own, own + floats, part(worker + other), own, std::plus{});
      writer_->write(worker, pixels, own);
    });
  }

  std::vector<Value> weights_;
  Division division_;
  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Writer> writer_;
  std::vector<std::unique_ptr<Slice>> slices_;
  std::array<std::size_t, 3> filters_inputs_{};  ///< By stage.
  Index sums_floats_ = 0;                        ///< Of one slice.
};

}  // namespace

Offer make_chain(const Node& node, const CpuDevice& device) {
  if (find_part<Pool>(node) != nullptr) return make_pooled(node, device);
  const std::optional<Block> block = Block::match(node, device.simd());
  if (!block) return decline("only a depthwise convolution is chained, and only with pointwise ones");
  const std::optional<Division> division = Division::choose(*block, device);
  if (!division) return decline("its convolutions are faster one after another");
  return accept<ChainKernel>(node, *block, *division, device);
}

}  // namespace lamina::cpu
