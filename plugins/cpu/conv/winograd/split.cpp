// With few tiles, the time goes to reading the filters. Each thread reads only the taps of its own share of
// the result's channels. It transforms all the data for itself, which is quicker than taking tiles from
// another core.

#include "conv/winograd/kernel.hpp"
#include "simd/tap_product.hpp"

namespace lamina::cpu {
namespace {

/// So many channels of the data stay in the cache while they meet each of a thread's panels.
constexpr Index channels_together = TapProduct::deepest;

class SplitKernel final : public WinogradKernel {
 public:
  using WinogradKernel::WinogradKernel;

  [[nodiscard]] std::string variant() const override { return WinogradKernel::variant() + " split"; }

  Resources prepare(const Node& node) override {
    set_up(node, Tiling(folding_, 1, 1, std::numeric_limits<int>::max()), FilterShape::narrow);
    // The products do not use the table of rows.
    data_tiles_->position = TapProduct::data_position;
    data_tiles_->tile = TapProduct::data_tile;
    data_tiles_->block = data_tiles_->floats();
    multiply_ = tap_product_for(device_->simd().set);
    workers_ = std::min<Index>(device_->workers_for(multiply_adds(node) / simd_.lanes), filters_->panels());

    WorkspaceLayout worker;
    worker.reserve(ceil_div(filters_->channels(), channels_together) * data_tiles_->block);
    staged_at_ = worker.reserve(staged_floats());
    worker_floats_ = worker.floats();
    Resources resources{.workspace_bytes = bytes_of(workers_ * worker_floats_ + result_tiles_->floats())};
    resources.packings.push_back(pack_weights(node, ConvProblem(node).weights, filters_->floats(),
                                              std::bind_front(&WinogradFilters::pack, filters_.get())));
    filters_input_ = resources.packings[0].input;
    return resources;
  }

  void run(const Arguments& arguments) override {
    auto* workspace = arguments.workspace.data<float>();
    const TileBlock& block = tiling_->blocks[0][0];
    const auto tiles_of = [&](Index worker) {
      return Tiles{&block, workspace + worker * worker_floats_, workspace + workers_ * worker_floats_};
    };
    begin(arguments);
    device_->parallel(workers_, [&](Index worker) {
      const Tiles tiles = tiles_of(worker);
      const Range panels = Range{0, filters_->panels()}.share(worker, workers_);
      read(worker, tiles, block.rows, false, tiles.data + staged_at_);
      multiply(tiles, panels, arguments.inputs[filters_input_].data<float>());
      if (!writer_->is_in_place()) return;
      write(worker, tiles, block.rows, tiles.data + staged_at_,
            Range{panels.begin * filters_->panel(),
                  std::min(panels.end * filters_->panel(), filters_->columns())});
    });
    if (!writer_->is_in_place()) {
      device_->parallel(workers_, [&](Index worker) {
        write(worker, tiles_of(worker), block.rows.share(worker, workers_),
              tiles_of(worker).data + staged_at_);
      });
    }
    writer_->end();
  }

 private:
  void multiply(const Tiles& tiles, Range panels, const float* packed) const {
    TapProduct product{.result_tile = result_tiles_->tile, .result_position = result_tiles_->position};
    for (const bool last_row : {false, true}) {
      for (const bool last_column : {false, true}) {
        const Range needy = tiles.block->tiles_at(last_row, last_column);
        product.needy[last_row ? 1 : 0][last_column ? 1 : 0] = {needy.begin, needy.end};
      }
    }
    const Index parts = ceil_div(filters_->channels(), channels_together);
    const auto piece = [&](Index turn) {
      turn = std::min(turn, parts * panels.size() - 1);
      const Index first = turn / panels.size() * channels_together;
      return WinogradFilters::Piece{
          .panel = panels.begin + turn % panels.size(),
          .channels = {first, std::min(first + channels_together, filters_->channels())}};
    };
    for (Index turn = 0; turn < parts * panels.size(); ++turn) {
      const WinogradFilters::Piece now = piece(turn);
      product.data = tiles.data + now.channels.begin / channels_together * data_tiles_->block;
      product.result = tiles.result + now.panel * filters_->panel();
      product.accumulate = now.channels.begin > 0;
      product.depth = now.channels.size();
      product.taps = packed + filters_->offset(now);
      product.next = packed + filters_->offset(piece(turn + 1));
      multiply_(product);
    }
  }

  MultiplyTaps multiply_ = nullptr;
  Index workers_ = 1;
  std::size_t filters_input_ = 0;
  Index staged_at_ = 0;
  Index worker_floats_ = 0;
};

}  // namespace

Offer make_split_winograd(const Node& node, const CpuDevice& device, WinogradForm form) {
  return accept<SplitKernel>(node, device, form);
}

}  // namespace lamina::cpu
