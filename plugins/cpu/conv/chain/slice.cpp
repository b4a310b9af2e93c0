#include "conv/chain/slice.hpp"

namespace lamina::cpu {
namespace {

Range channels_of(Range groups, const Shape& shape, const Conv& conv) {
  const Index in_group = shape[1] / conv.groups;
  return {groups.begin * in_group, groups.end * in_group};
}

}  // namespace

Slice::Slice(const Context& context, Range groups, WorkspaceLayout& layout, std::array<Index, 3>& packed)
    : writer_(context.writer),
      division_(context.division),
      filtered_(context.block->depthwise.conv.result_shape),
      filter_(context.block->depthwise.conv, groups.size(), context.device->simd()),
      // Folded pixels may be written past the end of a row.
      filtered_pixels_(round_up(division_.rows_together * filtered_.width() + 2 * line_floats, line_floats)),
      filters_at_(packed),
      bands_(division_.bands) {
  const Block& block = *context.block;
  const ConvProblem& depthwise = block.depthwise.conv;
  const Ring::Size size{.channels = channels_of(groups, depthwise.data.shape, depthwise.conv),
                        .columns = filter_.data_columns({0, filtered_.width()}),
                        .rows = division_.rows_under(depthwise.conv.window),
                        .bands = division_.bands,
                        .needs_padding = !filter_.needs_no_padding()};
  ring_ =
      std::make_unique<Ring>(*context.chain, block.expand, *context.reader, size, layout, *context.device);
  packed[expansion] += ring_->filter_floats();

  const Range filtered = channels_of(groups, depthwise.result_shape, depthwise.conv);
  filtered_.channels = filtered.size();
  first_weight_ = groups.begin * depthwise.weights.size() / depthwise.conv.groups;
  packed[filtering] += filter_.filter_floats();

  const Index outputs = writer_->extents().channels;
  if (block.project) {
    filtered_rows_ =
        std::make_unique<InnerTensor>(*context.chain, block.depthwise, filtered,
                                      division_.bands * filtered_pixels_, layout, *context.device);
    project_ = std::make_unique<DenseFilter>(
        block.last(), DenseFilter::Size{filtered, {0, outputs}, division_.rows_together, division_.bands},
        layout, *context.device);
    packed[projection] += project_->filter_floats();
  }
  for (Band& band : bands_) {
    // Spare room, so that no two workers' lists share a cache line.
    band.rows.reserve(filter_.most_rows() + line_floats);
    band.result_at = layout.reserve(filtered_pixels_ * outputs);
  }
}

void Slice::pack(Stage stage, const float* weights, float* filters) const {
  filters += filters_at_[stage];
  if (stage == expansion) ring_->pack(weights, filters);
  if (stage == filtering) filter_.pack(weights + first_weight_, filters);
  if (stage == projection) project_->pack(weights, filters);
}

void Slice::begin(const Arguments& arguments) {
  ring_->begin(arguments);
  if (filtered_rows_) filtered_rows_->begin(arguments);
  filter_.begin(filter_writer());
}

void Slice::run(Index worker, const BlockFilters& filters, float* workspace, float* partial_sums) {
  const auto own = [&](Stage stage) { return filters[stage] + filters_at_[stage]; };
  Ring::Cursor at{{worker, worker / division_.slices, workspace}, own(expansion)};
  division_.for_each_step(at.band, filtered_, [&](Index image, Range rows) {
    ring_->cover(at, image, filter_.data_rows(rows));
    filter(at, rows, own(filtering));
    if (project_) project(at, rows, own(projection), partial_sums);
  });
}

void Slice::filter(const Ring::Cursor& at, Range rows, const float* filters) {
  const Epilogue* epilogue = filter_.epilogue();
  const Index first = project_ ? at.band * filtered_pixels_ : filtered_.row_start(at.image, 0, rows.begin);
  float* result = project_ ? filtered_data(at) : result_data(at);
  std::vector<FilterRow>& window = bands_[at.band].rows;
  for (Index y = rows.begin; y < rows.end; ++y) {
    const Index done = (y - rows.begin) * filtered_.width();
    filter_.find_rows(0, y, window, [&](Index /*z*/, Index row) { return ring_->row(at, row); });
    filter_.slide(window, {0, filtered_.width()}, filters,
                  {result + done * filtered_.channels, epilogue, (first + done) * filtered_.channels});
  }
  if (epilogue == nullptr)
    filter_writer().write(at.band, {first, first + rows.size() * filtered_.width()}, result);
}

void Slice::project(const Ring::Cursor& at, Range rows, const float* filters, float* partial_sums) const {
  const Range pixels{filtered_.row_start(at.image, 0, rows.begin),
                     filtered_.row_start(at.image, 0, rows.end)};
  const Index first = pixels.begin * writer_->extents().channels;
  if (partial_sums != nullptr) {
    project_->multiply(at, filters, filtered_data(at), rows.size(), {partial_sums + first});
    return;
  }
  const Epilogue* epilogue = is_exact(writer_->epilogue()) ? writer_->epilogue() : nullptr;
  project_->multiply(at, filters, filtered_data(at), rows.size(), {result_data(at), epilogue, first});
  if (epilogue == nullptr) writer_->write(at.band, pixels, result_data(at));
}

}  // namespace lamina::cpu
