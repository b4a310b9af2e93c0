#include "fragment/script.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include <lamina/error.hpp>

#include "fragment/bounds.hpp"

namespace lamina::gles {
namespace {

/// The texels of one plane with all its parts, on the host.
struct Patch {
  explicit Patch(const Sheet& sheet)
      : plane_size(sheet.plane_size),
        size(plane_size * spread_of(sheet.codec.format)),
        bytes(size.area() * lanes * (sheet.codec.format == Format::half ? 2 : 1)) {}

  [[nodiscard]] Index place(Point texel, Index lane, Index part = 0) const {
    const Point at = texel + part_place(part) * plane_size;
    return (at.y * size.x + at.x) * lanes + lane;
  }

  Point plane_size;
  Point size;
  std::vector<std::uint8_t> bytes;
};

Extremes finite_range(DType dtype, const std::byte* data, Index size) {
  Extremes range;
  for (Index element = 0; element < size; ++element) {
    const double number = load_element(dtype, data, element);
    if (!std::isfinite(number))
      throw Error(Fault::data,
                  "a tensor holds an infinity or a NaN, which OpenGL ES 2.0 cannot compute with");
    range = joined(range, {number, number});
  }
  return range;
}

void write_tensor(Canvas& canvas, const Tensor& tensor, DType dtype, const std::byte* data) {
  const Extremes range = finite_range(dtype, data, tensor.geometry.size());
  for (Index at = 0; const auto& [sheet, origin] : tensor.planes) {
    if (sheet->measured) sheet->codec = Codec::fixed_for(range);
    const Codec codec = sheet->codec;
    const int part_count = parts_of(codec.format);
    Patch patch(*sheet);
    tensor.geometry.for_each_in(at++, [&](Index element, Point texel, Index lane) {
      const double number = load_element(dtype, data, element);
      if (codec.format == Format::half) {
        store_element(DType::f16, reinterpret_cast<std::byte*>(patch.bytes.data()), patch.place(texel, lane),
                      number);
        return;
      }
      const Codec::Parts parts = codec.encode(number);
      for (int part = 0; part < part_count; ++part) patch.bytes[patch.place(texel, lane, part)] = parts[part];
    });
    canvas.write(*sheet->texture, origin, patch.size, patch.bytes.data());
  }
}

void read_tensor(Canvas& canvas, const Tensor& tensor, float* data) {
  for (Index at = 0; const auto& [sheet, origin] : tensor.planes) {
    Patch patch(*sheet);
    canvas.read(*sheet->texture, origin, patch.size, patch.bytes.data());
    tensor.geometry.for_each_in(at++, [&](Index element, Point texel, Index lane) {
      Codec::Parts parts{};
      for (Index part = 0; part < std::ssize(parts); ++part)
        parts[part] = patch.bytes[patch.place(texel, lane, part)];
      data[element] = Codec::decode_wide(parts);
    });
  }
}

std::vector<float> uniforms_of(const Pass& pass, const Arguments& arguments) {
  std::vector<float> numbers;
  numbers.reserve(pass.numbers.size());
  for (const auto& [constant, input, element] : pass.numbers)
    numbers.push_back(input < 0 ? constant : arguments.inputs[input].data<float>()[element]);
  for (std::size_t unit = 0; unit < pass.sheets.size(); ++unit) {
    const Sheet& sheet = *pass.sheets[unit];
    const auto real = [](Index number) { return static_cast<float>(number); };
    std::ranges::copy(
        std::array{1 / real(sheet.texture->size.x), 1 / real(sheet.texture->size.y), real(sheet.plane_size.x),
                   real(sheet.plane_size.y), sheet.codec.step, sheet.codec.low},
        numbers.begin() + pass.sheet_places[unit]);
  }
  return numbers;
}

const char* storage_text(Format format) {
  return std::array{"half float", "8-bit", "16-bit fixed", "packed float"}[static_cast<std::size_t>(format)];
}

Point covering(Point a, Point b) { return {std::max(a.x, b.x), std::max(a.y, b.y)}; }

}  // namespace

class Script::Player final : public Kernel {
 public:
  Player(std::shared_ptr<Stock> stock, std::vector<Action> actions, std::string variant)
      : stock_(std::move(stock)), actions_(std::move(actions)), variant_(std::move(variant)) {}

  [[nodiscard]] std::string variant() const override { return variant_; }

  void run(const Arguments& arguments) override {
    stock_->canvas->context().run("draw a layer", [&] {
      for (const Action& action : actions_) action(arguments);
    });
  }

 private:
  std::shared_ptr<Stock> stock_;
  std::vector<Action> actions_;
  std::string variant_;
};

std::string size_objection(const Geometry& geometry, Format format, Index texture_side) {
  const Point size = geometry.plane_size() * spread_of(format);
  if (std::max(size.x, size.y) <= texture_side) return {};
  return fmt::format("a tensor needs {}x{} texels, and a texture has at most {} a side{}", size.x, size.y,
                     texture_side, geometry.samples > 1 ? "; try a smaller batch" : "");
}

Script::Script(std::shared_ptr<Canvas> canvas, const DrawLimits& limits)
    : limits_(limits), stock_(std::make_shared<Stock>()) {
  stock_->canvas = std::move(canvas);
}

Tensor Script::new_tensor(const Geometry& geometry, const Codec& codec) {
  const Index side = limits_.texture_side;
  if (const std::string objection = size_objection(geometry, codec.format, side); !objection.empty())
    throw Error(Fault::backend, fmt::format("layer \"{}\": {}", node_->layer, objection));
  const Point tile = geometry.plane_size() * spread_of(codec.format);
  Tensor tensor{geometry};
  for (Index left = geometry.planes(); left > 0; left = geometry.planes() - std::ssize(tensor.planes)) {
    // Sheets that are about square share textures best.
    const auto square = static_cast<Index>(std::ceil(std::sqrt(ceil_div(left * tile.y, tile.x))));
    const Index columns = std::min({square, left, side / tile.x});
    const Index rows = std::min(ceil_div(left, columns), side / tile.y);
    Sheet& sheet =
        stock_->sheets.emplace_back(Sheet{codec, tile * Point{columns, rows}, geometry.plane_size()});
    for (Index at = 0; at < std::min(left, columns * rows); ++at)
      tensor.planes.push_back({&sheet, tile * Point{at % columns, at / columns}});
  }
  return tensor;
}

Sheet* Script::new_table(Point size) {
  if (std::max(size.x, size.y) > limits_.texture_side) {
    throw Error(Fault::backend,
                fmt::format("layer \"{}\" needs a table of {}x{} texels, and a texture has at most {} a side",
                            node_->layer, size.x, size.y, limits_.texture_side));
  }
  return &stock_->sheets.emplace_back(Sheet{
      .codec = {Format::byte}, .size = size, .entries = std::vector<std::uint8_t>(size.area() * lanes)});
}

void Script::begin(const Node& node) { node_ = &node; }

void Script::note_use(Sheet& sheet) const {
  if (sheet.first_use < 0) sheet.first_use = clock_;
  sheet.last_use = clock_;
}

void Script::add(Action action) {
  actions_.push_back(std::move(action));
  ++clock_;
}

Tensor Script::upload(const Value& input, const Geometry& geometry, Format format) {
  const bool is_pixels = input.dtype == DType::u8;
  Tensor tensor = new_tensor(geometry, is_pixels ? Codec::bytes_for(pixel_levels) : Codec{format});
  if (is_pixels) tensor.bounds = pixel_levels;
  for (const Plane& plane : tensor.planes) {
    plane.sheet->measured = plane.sheet->codec.format == Format::fixed;
    note_use(*plane.sheet);
  }
  add([canvas = stock_->canvas.get(), tensor, dtype = input.dtype, at = position_of(input, node_->inputs)](
          const Arguments& arguments) { write_tensor(*canvas, tensor, dtype, arguments.inputs[at].data()); });
  return tensor;
}

void Script::draw(Pass pass) {
  for (Sheet* sheet : pass.sheets) note_use(*sheet);
  Sheet& target = *pass.target.sheet;
  note_use(target);
  last_drawn_ = target.codec.format;
  cost_.passes += parts_of(target.codec.format);
  cost_.texel_fetches += parts_of(target.codec.format) * target.plane_size.area() * pass.fetches;
  cost_.stores_bytes = cost_.stores_bytes || target.codec.format == Format::byte;
  Shader* shader = &stock_->canvas->shader(std::exchange(pass.text, {}));
  add([canvas = stock_->canvas.get(), shader, pass = std::move(pass)](const Arguments& arguments) {
    canvas->draw(*shader, pass.sheets, uniforms_of(pass, arguments), pass.target);
  });
}

void Script::download(const Tensor& tensor, const Value& output) {
  for (const Plane& plane : tensor.planes) note_use(*plane.sheet);
  add([canvas = stock_->canvas.get(), tensor, at = position_of(output, node_->outputs)](
          const Arguments& arguments) { read_tensor(*canvas, tensor, arguments.outputs[at].data<float>()); });
}

DrawnStep Script::end() {
  const std::optional<Format> format = std::exchange(last_drawn_, {});
  return {
      std::make_unique<Player>(stock_, std::exchange(actions_, {}), format ? storage_text(*format) : "view"),
      std::exchange(cost_, {})};
}

Index Script::assign_textures() {
  std::vector<Sheet*> sheets;
  for (Sheet& sheet : stock_->sheets) {
    if (sheet.first_use >= 0) sheets.push_back(&sheet);
  }
  std::ranges::stable_sort(sheets, {}, &Sheet::first_use);
  std::vector<std::pair<Texture*, Index>> busy_until;
  for (Sheet* sheet : sheets) {
    const bool halves = sheet->codec.format == Format::half;
    const bool is_table = !sheet->entries.empty();
    // A free texture may grow to hold the sheet, if that takes less than a new one would.
    Index least_growth = sheet->size.area();
    Index* chosen = nullptr;
    for (auto& [texture, until] : busy_until) {
      const Index growth = covering(texture->size, sheet->size).area() - texture->size.area();
      if (is_table || texture->halves != halves || until >= sheet->first_use || growth >= least_growth)
        continue;
      least_growth = growth;
      sheet->texture = texture;
      chosen = &until;
    }
    if (chosen != nullptr) {
      *chosen = sheet->last_use;
    } else {
      sheet->texture = &stock_->textures.emplace_back();
      sheet->texture->halves = halves;
      if (!is_table) busy_until.emplace_back(sheet->texture, sheet->last_use);
    }
    sheet->texture->size = covering(sheet->texture->size, sheet->size);
  }
  Index bytes = 0;
  for (const Texture& texture : stock_->textures) bytes += texture.bytes();
  return bytes;
}

}  // namespace lamina::gles
