#include "data/fixture.hpp"

namespace lamina::test {
namespace {

/// Flat 8x8 squares come through JPEG unchanged.
Image grey_squares(const std::vector<std::vector<int>>& levels) {
  Image image = Image::blank(8 * std::ssize(levels[0]), 8 * std::ssize(levels), 1);
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    image.pixels[i] = levels[i / image.width / 8][i % image.width / 8];
  }
  return image;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(images, TempFolder)

BOOST_AUTO_TEST_CASE(lossless_formats_are_known_by_content) {
  const Image image = noise(13, 7, 3);
  for (const std::string& bytes : {png_bytes(image), bmp_bytes(image), webp_bytes(image)}) {
    const auto file = write("photo.jpg", bytes);
    BOOST_TEST(is_image_file(file));
    BOOST_TEST((read_image(file) == image));
  }
  BOOST_TEST(!is_image_file(write("cars.png", "BMW, Fiat and Volvo")));
}

BOOST_AUTO_TEST_CASE(alpha_is_dropped_and_grey_survives) {
  const Image clear{2, 1, 4, {10, 20, 30, 0, 40, 50, 60, 128}};
  BOOST_TEST((read_image(write("a.png", png_bytes(clear))) == Image{2, 1, 3, {10, 20, 30, 40, 50, 60}}));
  const Image grey = noise(16, 16, 1);
  BOOST_TEST((with_channels(read_image(write("g.png", png_bytes(grey))), 1) == grey));
}

BOOST_AUTO_TEST_CASE(a_pngs_gamma_leaves_its_pixels_alone) {
  const Image image = noise(13, 7, 3);
  std::string bytes = png_bytes(image);
  const std::string linear("\0\0\0\x04gAMA\0\x01\x86\xa0\x31\xe8\x96\x5f", 16);
  bytes.replace(bytes.find("sRGB") - 4, 13, linear);
  BOOST_TEST((read_image(write("linear.png", bytes)) == image));
}

BOOST_AUTO_TEST_CASE(exif_orientations_are_undone) {
  const Image wanted = grey_squares({{10, 50, 90}, {130, 170, 210}});
  // By the standard's table of where the stored first row and first column belong.
  const std::vector<std::vector<std::vector<int>>> stored = {
      {{10, 50, 90}, {130, 170, 210}},    // top, left
      {{90, 50, 10}, {210, 170, 130}},    // top, right
      {{210, 170, 130}, {90, 50, 10}},    // bottom, right
      {{130, 170, 210}, {10, 50, 90}},    // bottom, left
      {{10, 130}, {50, 170}, {90, 210}},  // left, top
      {{90, 210}, {50, 170}, {10, 130}},  // right, top
      {{210, 90}, {170, 50}, {130, 10}},  // right, bottom
      {{130, 10}, {170, 50}, {210, 90}},  // left, bottom
  };
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const auto file = write("photo.jpg", jpeg_bytes(grey_squares(stored[orientation - 1]), orientation));
    BOOST_TEST((read_image(file) == wanted), "orientation " << orientation);
  }
}

BOOST_AUTO_TEST_CASE(cmyk_becomes_rgb) {
  const Image inks{1, 1, 4, {255, 100, 0, 153}};
  BOOST_TEST((read_image(write("print.jpg", jpeg_bytes(inks))) == Image{1, 1, 3, {153, 60, 0}}));
}

BOOST_AUTO_TEST_CASE(a_truncated_picture_is_refused_by_name) {
  const Image image = noise(40, 40, 3);
  for (const std::string& bytes :
       {png_bytes(image), bmp_bytes(image), webp_bytes(image), jpeg_bytes(image)}) {
    for (const std::size_t size : {std::size_t{20}, bytes.size() / 2}) {
      const auto file = write("cut.jpg", bytes.substr(0, size));
      const std::string message = error_of(Fault::data, [&] { std::ignore = read_image(file); });
      BOOST_TEST(message.starts_with(file.string() + ": damaged"), message);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_huge_picture_is_refused_from_its_header) {
  std::string bytes = jpeg_bytes(noise(8, 8, 1));
  bytes.replace(bytes.find("\xff\xc0") + 5, 4, "\xea\x60\xea\x60");
  const auto file = write("huge.jpg", bytes);
  const std::string message = error_of(Fault::data, [&] { std::ignore = read_image(file); });
  BOOST_TEST(message.find("60000x60000") != std::string::npos, message);
}

BOOST_AUTO_TEST_CASE(grey_is_luma) {
  const Image primaries{3, 1, 3, {255, 0, 0, 0, 255, 0, 0, 0, 255}};
  BOOST_TEST((with_channels(primaries, 1) == Image{3, 1, 1, {76, 150, 29}}));
  BOOST_TEST((with_channels({1, 1, 1, {9}}, 3) == Image{1, 1, 3, {9, 9, 9}}));
}

BOOST_AUTO_TEST_CASE(shrinking_is_antialiased) {
  // Sampling without a filter would miss every bright column.
  Image stripes = Image::blank(32, 4, 1);
  for (std::size_t i = 0; i < stripes.pixels.size(); i += 4) stripes.pixels[i] = 200;
  const Image small = resized(stripes, 8, 1);
  for (int x = 1; x < 7; ++x) BOOST_TEST(int{small.pixels[x]} == 50);
}

BOOST_AUTO_TEST_CASE(filters_give_their_textbook_values) {
  const auto row = [](const std::vector<std::uint8_t>& levels, Index width, Filter filter) {
    const Image image = resized({static_cast<int>(levels.size()), 1, 1, levels}, width, 1, filter);
    return std::vector<int>(image.pixels.begin(), image.pixels.end());
  };
  BOOST_TEST(row({0, 100}, 4, Filter::bilinear) == (std::vector{0, 25, 75, 100}));
  BOOST_TEST(row({0, 100}, 4, Filter::nearest) == (std::vector{0, 0, 100, 100}));
  BOOST_TEST(row({200, 10, 30, 200, 200, 50, 70, 200}, 2, Filter::plain) == (std::vector{20, 60}));
  // Keys' kernel at a quarter, three quarters, and so on is 111, 29, -9 and -3 in 128.
  BOOST_TEST(row({50, 50, 50, 50, 178, 50, 50, 50, 50}, 18, Filter::bicubic) ==
             (std::vector{50, 50, 50, 50, 50, 47, 41, 79, 161, 161, 79, 41, 47, 50, 50, 50, 50, 50}));
}

BOOST_AUTO_TEST_CASE(a_frame_gives_the_same_as_resizing_and_then_cropping) {
  const Image image = noise(37, 23, 3);
  for (const Filter filter : {Filter::bilinear, Filter::bicubic, Filter::plain}) {
    for (const Size size : {Size{15, 11}, Size{80, 9}}) {
      const Box frame = box_at(-4, 2, size.box().right, size.box().bottom);
      const Image wanted = cropped(resized(image, size.width, size.height, filter), 4, -2, {16, 12}, 7);
      BOOST_TEST((framed(image, frame, {16, 12}, filter, 7) == wanted));
    }
  }
}

BOOST_AUTO_TEST_CASE(written_pictures_read_back) {
  for (const Image& image : {noise(13, 7, 1), noise(13, 7, 3)}) {
    write_image(path() / "a.png", image);
    BOOST_TEST((read_image(path() / "a.png") == image));
  }
  const Image flat = grey_squares({{40, 200}});
  write_image(path() / "a.JPG", flat);
  BOOST_TEST((read_image(path() / "a.JPG") == flat));
  BOOST_TEST(read_image(path() / "a.JPG", [](Size /*size*/) { return 8; }).width == 2);
}

BOOST_AUTO_TEST_CASE(tensors_are_channels_first) {
  const HostTensor tensor = to_tensor({2, 1, 3, {1, 2, 3, 4, 5, 6}});
  BOOST_TEST(tensor.shape == (Shape{3, 1, 2}));
  BOOST_TEST(std::ranges::equal(tensor.values<std::uint8_t>(), std::vector{1, 4, 2, 5, 3, 6}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace lamina::test
