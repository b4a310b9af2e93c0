find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LAMINA_IMAGES REQUIRED IMPORTED_TARGET GLOBAL libexif libwebp stb)

target_sources(lamina PRIVATE
  dataset.cpp
  idx_file.cpp
  idx_source.cpp
  image.cpp
  image_file.cpp
  jpeg.cpp
  loader.cpp
  png.cpp
  preprocessing.cpp
  settings.cpp
  shuffle.cpp)
target_link_libraries(lamina PRIVATE JPEG::JPEG PNG::PNG PkgConfig::LAMINA_IMAGES Threads::Threads ZLIB::ZLIB)
