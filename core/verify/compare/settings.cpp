#include "verify/compare/settings.hpp"

#include "config/keys.hpp"
#include "formats/files.hpp"
#include "verify/case_file.hpp"

namespace lamina {

CompareSettings read_compare_settings(const Setting& config) {
  using Path = std::filesystem::path;
  Options root(config);
  Options& section = root.section("compare");
  CompareSettings settings{.backends = section.get_or<std::vector<std::string>>("backends", {}),
                           .reference = section.get_or<std::string>("reference", "reference"),
                           .train = section.get_or("train", false),
                           .batch = section.find<Index>("batch", {.low = 1, .high = 1e9}),
                           .tolerance = section.find<double>("tolerance", positive),
                           .html = section.find<Path>("html"),
                           .save_case = section.find<Path>("save_case")};
  if (section.has("input")) {
    for (const Setting& item : items_of(section, "input")) {
      Setting one = Setting::map();
      one.set("input", item);
      settings.inputs.push_back(Options(one, "compare").get<Path>("input"));
    }
  }
  section.finish();

  if (settings.backends.empty())
    section.fail("backends", "name the backends to compare, as in --backends cpu,opencl,gles@fp16");
  if (settings.batch && !settings.inputs.empty())
    section.fail("batch", "a batch size is for random data; for a batch of your own, give a .npy file");
  // A forgotten name would otherwise make the next argument, such as a photo, the file to overwrite.
  if (settings.html && extension_of(*settings.html) != ".html")
    section.fail("html", "the page's name must end in .html");
  if (settings.save_case && extension_of(*settings.save_case) != ".safetensors")
    section.fail("save_case", "the case's name must end in .safetensors");
  for (const auto& [key, file] : {std::pair("html", settings.html), {"save_case", settings.save_case}}) {
    if (file && !is_directory(file->parent_path()))
      section.fail(key, "there is no folder " + file->parent_path().string());
  }
  if (settings.save_case) verify::require_case_or_nothing(*settings.save_case);
  return settings;
}

}  // namespace lamina
