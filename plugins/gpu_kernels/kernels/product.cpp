#include "kernels/product.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/sweep.hpp"
#include "text/text.hpp"

namespace lamina::gpu {
namespace {

/// A cache line of floats.
constexpr Index panel_width = 16;
constexpr Index band_height = 8;
/// Two of the largest groups, so that one works while the other waits at a barrier.
constexpr Index resident_items = 512;

Shape partial_shape(const ProductShape& shape, Index slice) {
  return {ceil_div(std::max<Index>(shape.depth(), 1), slice), shape.batches, shape.rows,
          shape.vectors() * shape.lanes};
}

void define_text(Source& source, const Product& product, bool reads, bool writes) {
  source.constant("READS", reads ? 1 : 0);
  source.constant("WRITES", writes ? 1 : 0);
  source.size("COLUMNS", product.shape.columns);
  source.size("INNER", product.shape.inner);
  product.define_sizes(source);
  if (writes) product.define_writes(source);
  source.append(product.text);
}

void define_tile(Source& source, const Tile& tile) {
  source.constant("TILE_ROWS", tile.rows);
  source.constant("TILE_COLUMNS", tile.columns);
  source.constant("GROUP_COLUMNS", tile.group_columns);
  source.constant("STAGE_DEPTH", tile.stage_depth);
  source.constant("BAND", band_height);
  if (tile.stage_depth == 0) return;
  source.constant("RESIDENT_ITEMS", resident_items);
  source.constant("STAGED_ROWS", tile.staged_rows());
  source.share({"float", "staged_left", 2 * tile.stage_depth * tile.staged_rows()});
  source.share({"real", "staged_right", 2 * tile.stage_depth * tile.staged_vectors()});
}

Launch tiled_launch(Pipeline& pipeline, const Product& product, const Tile& tile, Index slice,
                    const std::optional<Tensor>& partials) {
  const ProductShape& shape = product.shape;
  // A processor spreads a float over a vector as it loads it, which is cheaper than taking one apart.
  const bool likes_vectors =
      pipeline.profile().style != Style::serial || pipeline.device().activation_layout().texture;
  const bool wide = likes_vectors && shape.lanes == 4 && product.left_run % 4 == 0 &&
                    (!product.left_by_rows || tile.rows % 4 == 0);

  Source source(pipeline.device(), shape.lanes, tile.group_rows * tile.group_columns, shape.work());
  define_tile(source, tile);
  source.constant("LEFT_BY_ROWS", product.left_by_rows ? 1 : 0);
  source.constant("LEFT_LANES", wide ? 4 : 1);
  source.size("BATCHES", shape.batches);
  source.size("ROWS", shape.rows);
  source.size("DEPTH", shape.depth());
  source.size("SLICE", slice);
  product.define_reads(source, wide);
  define_text(source, product, true, !partials);
  if (partials) define_writer(source, "write_slice", *partials, {3});
  source.print(
      "FUNCTION void deliver(CONTEXT, int slice, int batch, int row, int column, real sum) {{\n  {};\n}}\n",
      partials ? "write_slice(context, slice, batch, row, column, LANES, sum)"
               : "result(context, batch, row, column, sum)");
  source.append(text::product);
  return pipeline.finish(std::move(source), tile.groups(shape) * partial_shape(shape, slice)[0]);
}

void append_slice_sum(Pipeline& pipeline, const Product& product, const Tensor& partials) {
  Sweep sweep{.extents = partials.shape(),
              .kept = {1, 2, 3},
              .reduced = {0},
              .vector_axis = 3,
              .lanes = product.shape.lanes,
              .reducers = {Reducer::sum}};
  sweep.visit = [&](Source& source) {
    define_reader(source, "read_slice", partials, {3});
    return Printed{.results = {fmt::format("read_slice(context, {})", coordinates(4))}};
  };
  sweep.finish = [&](Source& source, const std::vector<std::string>& totals) {
    define_text(source, product, false, true);
    return fmt::format("  result(context, i1, i2, i3, {});\n", totals[0]);
  };
  append_sweep(pipeline, sweep);
}

}  // namespace

void append_product(Pipeline& pipeline, const Product& product) {
  const Index slice = slice_depth(pipeline.profile(), product.shape);
  std::optional<Tensor> partials;
  if (const Shape shape = partial_shape(product.shape, slice); shape[0] > 1) {
    partials = pipeline.temporary(Tensor::dense(shape));
  }
  std::vector<Candidate> candidates;
  for (const Tile& tile : tiles_for(pipeline.profile(), product.shape)) {
    candidates.push_back(
        {tile.name(), [&, tile] { return tiled_launch(pipeline, product, tile, slice, partials); }});
  }
  pipeline.add_fastest(candidates, product.shape.work());
  if (partials) append_slice_sum(pipeline, product, *partials);
}

void append_matrix_product(Pipeline& pipeline, const Tensor& left, const Tensor& right,
                           const Tensor& result) {
  const Shape extents = result.shape();
  const bool by_rows = left.axes[2].stride == 1 && left.axes[3].stride != 1;
  append_product(
      pipeline,
      {.shape = {.batches = extents[0] * extents[1],
                 .rows = extents[2],
                 .columns = extents[3],
                 .inner = left.axes[3].extent,
                 .lanes = lanes_covering(pipeline.device(), extents[3])},
       .text = text::matrices,
       .left_by_rows = by_rows,
       .left_run = left.axes[by_rows ? 2 : 3].extent,
       .define_sizes = [&](Source& source) { source.size("INNER_BATCHES", extents[1]); },
       .define_reads =
           [&](Source& source, bool wide) {
             define_reader(source, "read_left", left, wide ? Along{by_rows ? 2 : 3} : Along{});
             define_reader(source, "read_right", right, {3});
           },
       .define_writes = [&](Source& source) { define_writer(source, "write_result", result, {3}); }});
}

Tensor in_panels(const Shape& shape, DType dtype) {
  Shape stored = shape;
  stored.back() = panel_width;
  stored.insert(stored.begin() + 1, ceil_div(shape.back(), panel_width));
  Tensor tensor = Tensor::dense(stored, dtype);
  tensor.axes.back() = {shape.back(), tensor.axes[1].stride, panel_width};
  tensor.axes.erase(tensor.axes.begin() + 1);
  return tensor;
}

Tensor pack_panels(Pipeline& pipeline, std::size_t input, Tensor view) {
  view.slot.index = 0;
  const Shape shape = view.shape();
  const int last = static_cast<int>(shape.size()) - 1;
  const DType dtype = stored_type({.layout = pipeline.device().activation_layout()});
  return pipeline.pack(input, in_panels(shape, dtype), [&](Pipeline& packer, const Tensor& packed) {
    Sweep sweep{.extents = shape,
                .kept = std::vector<int>(shape.size()),
                .vector_axis = last,
                .lanes = lanes_covering(packer.device(), shape.back()),
                .cost = 2};
    std::iota(sweep.kept.begin(), sweep.kept.end(), 0);
    // Reading in the view's order uses each of its cache lines while that is at hand.
    std::ranges::stable_sort(sweep.kept, std::greater{},
                             [&](int axis) { return std::abs(view.axes[axis].stride); });
    sweep.visit = [&](Source& source) {
      define_reader(source, "read_view", view, {last});
      define_writer(source, "write_panel", packed, {last});
      return Printed{
          fmt::format("  write_panel(context, {0}, read_view(context, {0}));\n", coordinates(shape.size()))};
    };
    append_sweep(packer, sweep);
  });
}

}  // namespace lamina::gpu
