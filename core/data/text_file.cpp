#include "data/text_file.hpp"

#include <algorithm>

#include "formats/files.hpp"
#include "formats/text_lines.hpp"

namespace lamina {

std::vector<TextLine> read_lines(const std::filesystem::path& path) {
  InputFile file(path);
  if (file.remaining() > Index{1} << 30U) file.fail("a text file may hold at most 1 GiB");
  const std::string text = file.read_text(file.remaining(), "the text");
  if (text.find('\0') != std::string::npos) file.fail("it is not text in UTF-8");

  std::vector<TextLine> lines;
  Index number = 0;
  for (std::string& line : trimmed_lines(text)) {
    ++number;
    if (!line.empty()) lines.push_back({number, std::move(line)});
  }
  return lines;
}

std::vector<std::string> read_names(const std::filesystem::path& path) {
  const std::vector<TextLine> lines = read_lines(path);
  if (lines.empty()) throw Error(Fault::data, path.string() + ": it holds no names");
  std::vector<std::string> names(lines.size());
  std::ranges::transform(lines, names.begin(), &TextLine::text);
  return names;
}

}  // namespace lamina
