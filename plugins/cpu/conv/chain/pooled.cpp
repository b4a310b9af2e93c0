// Pools a convolution's result a few rows after making them, so that the larger tensor is never stored.

#include "conv/chain/pooled.hpp"

#include "conv/chain/division.hpp"
#include "conv/chain/ring.hpp"
#include "simd/window.hpp"

namespace lamina::cpu {
namespace {

/// Neighbouring bands both make the rows between them, and each reads all the weights.
constexpr Index fewest_rows_in_band = 3;
constexpr Index most_weights = 32768;
/// A chain multiplies a window in fp32.
constexpr Index most_exact_taps = 9;

Index workers_for(const Node& chain, const CpuDevice& device) {
  return device.workers_for(multiply_adds(chain) / device.simd().lanes);
}

class PooledKernel final : public ConvKernel {
 public:
  using ConvKernel::ConvKernel;

  [[nodiscard]] std::string variant() const override { return "direct, then pooled"; }

  Resources prepare(const Node& node) override {
    const ChainLink link = links_of(node).front();
    const Node& part = *find_part<Pool>(node);
    const Pool& pool = *part.as<Pool>();
    const Extents made(link.conv.result_shape);
    reader_ = std::make_unique<Reader>(node, link.conv.data, *device_);
    writer_ = std::make_unique<Writer>(node, part.outputs[0], *device_);
    const Extents& result = writer_->extents();
    combine_ = windows_for(device_->simd().set);
    how_ = pool.kind == PoolKind::max ? Combine::max : Combine::blend;
    down_ = taps_of(pool, 0, made.height(), result.height());
    across_ = taps_of(pool, 1, made.width(), result.width());

    constexpr Index pixels_together = 32;
    division_ = {.bands = workers_for(node, *device_),
                 .rows_together = ceil_div(pixels_together, result.width())};
    WorkspaceLayout layout;
    const Ring::Size size{
        {0, made.channels}, {0, made.width()}, division_.rows_under(pool.window), division_.bands};
    ring_ = std::make_unique<Ring>(node, link, *reader_, size, layout, *device_);
    bands_.resize(division_.bands);
    for (Band& band : bands_) {
      band.rows.reserve(pool.window.kernel[0] + line_floats);
      band.result_at = layout.reserve(result.width() * result.channels);
    }
    Resources resources{.workspace_bytes = bytes_of(layout.floats())};
    resources.packings.push_back(pack_weights(node, link.conv.weights, ring_->filter_floats(),
                                              std::bind_front(&Ring::pack, ring_.get())));
    filters_input_ = resources.packings[0].input;
    return resources;
  }

  void run(const Arguments& arguments) override {
    reader_->begin(arguments);
    writer_->begin(arguments);
    ring_->begin(arguments);
    device_->parallel(division_.bands, [&](Index band) {
      Ring::Cursor at{{band, band, arguments.workspace.data<float>()},
                      arguments.inputs[filters_input_].data<float>()};
      division_.for_each_step(band, writer_->extents(), [&](Index image, Range rows) {
        ring_->cover(at, image,
                     {down_.of(rows.begin).front().position, down_.of(rows.end - 1).back().position + 1});
        for (Index y = rows.begin; y < rows.end; ++y) pool_row(at, y);
      });
    });
    writer_->end();
  }

 private:
  struct alignas(line_bytes) Band {
    std::vector<TapRow> rows;
    Index result_at = 0;
  };

  void pool_row(const Ring::Cursor& at, Index y) {
    const Extents& result = writer_->extents();
    Band& band = bands_[at.band];
    band.rows.clear();
    for (const Tap& line : down_.of(y))
      band.rows.push_back({.pixels = ring_->row(at, line.position), .weight = line.weight});
    const Index first = result.row_start(at.image, 0, y);
    float* pixels =
        writer_->is_bare() ? writer_->in_place() + first * result.channels : at.workspace + band.result_at;
    combine_(how_, {.rows = band.rows,
                    .tap_starts = across_.starts,
                    .taps = across_.taps.data(),
                    .channels = result.channels,
                    .result = pixels});
    if (!writer_->is_bare()) writer_->write(at.band, {first, first + result.width()}, pixels);
  }

  std::unique_ptr<Reader> reader_;
  std::unique_ptr<Writer> writer_;
  std::unique_ptr<Ring> ring_;
  CombineWindows combine_ = nullptr;
  Combine how_ = Combine::max;
  AxisTaps down_;
  AxisTaps across_;
  Division division_;
  std::vector<Band> bands_;
  std::size_t filters_input_ = 0;
};

}  // namespace

Offer make_pooled(const Node& chain, const CpuDevice& device) {
  const std::vector<ChainLink> links = links_of(chain);
  const Node& part = *find_part<Pool>(chain);
  const Pool& pool = *part.as<Pool>();
  if (links.size() != 1 || !links[0].can_expand() || !InnerTensor::takes(links[0]) ||
      !can_be_packed(links[0].conv.weights, chain))
    return decline("only a pointwise convolution, or one of an image, is chained with a pool");
  if (pool.adaptive || pool.window.dilation != Shape{1, 1} || part.outputs.size() > 1)
    return decline("only a fixed, dense window without winners is chained");
  const Extents result(part.outputs[0].shape);
  if (result.images * result.height() < fewest_rows_in_band * workers_for(chain, device) ||
      links[0].conv.weights.size() > most_weights)
    return decline("the convolution is faster on its own");
  if (device.precision() != Precision::fp32 &&
      element_count(links[0].conv.conv.window.kernel) > most_exact_taps)
    return decline("the convolution is faster on its own, in bf16");
  return accept<PooledKernel>(chain, device);
}

}  // namespace lamina::cpu
