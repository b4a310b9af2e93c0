#include "tasks/detect/lettering.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include <fontconfig/fontconfig.h>
#include <stb_truetype.h>

#include "formats/files.hpp"

namespace lamina {
namespace {

constexpr FcChar32 replacement_character = 0xFFFD;

template <auto destroy>
struct Destroy {
  void operator()(auto* object) const { destroy(object); }
};

struct Font {
  std::string file;  ///< Its contents, which `info` points into.
  stbtt_fontinfo info{};
};

std::vector<FcChar32> characters_of(std::string_view text) {
  std::vector<FcChar32> characters;
  while (!text.empty()) {
    FcChar32 character = 0;
    const int length = FcUtf8ToUcs4(reinterpret_cast<const FcChar8*>(text.data()), &character,
                                    static_cast<int>(std::min<std::size_t>(text.size(), FC_UTF8_MAX_LEN)));
    characters.push_back(length > 0 ? character : replacement_character);
    text.remove_prefix(std::max(length, 1));
  }
  return characters;
}

/// Null for a kind that stb cannot read, such as a bitmap font.
std::unique_ptr<Font> load_font(const FcPattern* pattern) {
  FcChar8* path = nullptr;
  int face = 0;
  if (FcPatternGetString(pattern, FC_FILE, 0, &path) != FcResultMatch) return nullptr;
  FcPatternGetInteger(pattern, FC_INDEX, 0, &face);
  InputFile file(reinterpret_cast<const char*>(path), Fault::other);
  auto font = std::make_unique<Font>(Font{file.read_text(file.remaining(), "the font")});
  const auto* bytes = reinterpret_cast<const unsigned char*>(font->file.data());
  // The index's upper half picks an instance of a variable font.
  const int offset = stbtt_GetFontOffsetForIndex(bytes, face % 0x10000);
  if (offset < 0 || stbtt_InitFont(&font->info, bytes, offset) == 0) return nullptr;
  return font;
}

/// Returns how far the pen moves on.
float draw_character(Image& line, const stbtt_fontinfo& font, int character, float pen) {
  constexpr float letter_share = 0.78F;
  const auto height = static_cast<float>(line.height);
  const float scale = stbtt_ScaleForMappingEmToPixels(&font, letter_share * height);
  const int origin = static_cast<int>(pen);
  const int baseline = static_cast<int>(std::lround(letter_share * height));
  int columns = 0;
  int rows = 0;
  int left = 0;
  int top = 0;
  const auto release = [](unsigned char* bitmap) { stbtt_FreeBitmap(bitmap, nullptr); };
  const std::unique_ptr<unsigned char, decltype(release)> ink(stbtt_GetCodepointBitmapSubpixel(
      &font, scale, scale, pen - std::floor(pen), 0, character, &columns, &rows, &left, &top));
  left += origin;
  top += baseline;
  for (Index y = std::max(top, 0); ink && y < std::min(top + rows, line.height); ++y) {
    for (Index x = std::max(left, 0); x < std::min(left + columns, line.width); ++x) {
      std::uint8_t& pixel = line.pixels[y * line.width + x];
      pixel = std::max(pixel, ink.get()[(y - top) * columns + x - left]);
    }
  }
  int advance = 0;
  stbtt_GetCodepointHMetrics(&font, character, &advance, nullptr);
  return scale * static_cast<float>(advance);
}

}  // namespace

class Lettering::Fonts {
 public:
  /// The first that has the character, or else the first of all, which draws its sign for a missing one.
  const stbtt_fontinfo& font_for(FcChar32 character) {
    const std::scoped_lock lock(mutex_);
    if (!ranked_) rank();
    const std::span patterns(ranked_->fonts, ranked_->nfont);
    for (const bool takes_any : {false, true}) {
      for (const FcPattern* pattern : patterns) {
        if (!takes_any && !has_character(pattern, character)) continue;
        if (!loaded_.contains(pattern)) loaded_[pattern] = load_font(pattern);
        if (const auto& font = loaded_[pattern]) return font->info;
      }
    }
    refuse();
  }

 private:
  [[noreturn]] static void refuse() {
    throw Error(Fault::other,
                "labelling boxes needs a TrueType font; install one, such as fonts-dejavu-core");
  }

  static bool has_character(const FcPattern* pattern, FcChar32 character) {
    FcCharSet* characters = nullptr;
    return FcPatternGetCharSet(pattern, FC_CHARSET, 0, &characters) == FcResultMatch &&
           FcCharSetHasChar(characters, character) == FcTrue;
  }

  void rank() {
    config_.reset(FcInitLoadConfigAndFonts());
    const std::unique_ptr<FcPattern, Destroy<FcPatternDestroy>> wish(
        FcNameParse(reinterpret_cast<const FcChar8*>("sans-serif")));
    FcConfigSubstitute(config_.get(), wish.get(), FcMatchPattern);
    FcDefaultSubstitute(wish.get());
    FcResult result{};
    ranked_.reset(FcFontSort(config_.get(), wish.get(), FcFalse, nullptr, &result));
    if (!ranked_) refuse();
  }

  std::mutex mutex_;
  std::unique_ptr<FcConfig, Destroy<FcConfigDestroy>> config_;
  std::unique_ptr<FcFontSet, Destroy<FcFontSetDestroy>> ranked_;
  std::map<const FcPattern*, std::unique_ptr<Font>> loaded_;
};

Lettering::Lettering() : fonts_(std::make_unique<Fonts>()) {}
Lettering::~Lettering() = default;

Image Lettering::render(std::string_view text, int height, int widest) const {
  Image line = Image::blank(widest, height, 1);
  const float margin = static_cast<float>(height) / 5;
  float pen = margin;
  for (const FcChar32 character : characters_of(text)) {
    if (pen >= static_cast<float>(widest)) break;
    pen += draw_character(line, fonts_->font_for(character), static_cast<int>(character), pen);
  }
  Image cut = Image::blank(std::min(static_cast<int>(std::ceil(pen + margin)), widest), height, 1);
  for (Index y = 0; y < height; ++y)
    std::copy_n(line.pixels.begin() + y * widest, cut.width, cut.pixels.begin() + y * cut.width);
  return cut;
}

}  // namespace lamina
