find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_library(LAMINA_UNISTRING unistring REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(LAMINA_IMAGES REQUIRED IMPORTED_TARGET GLOBAL libexif libwebp stb)

target_sources(lamina PRIVATE
  augmentation.cpp
  batch_maker.cpp
  cifar_source.cpp
  classes.cpp
  dataset.cpp
  exif.cpp
  folder_sources.cpp
  geometry.cpp
  grid.cpp
  idx_file.cpp
  idx_source.cpp
  image.cpp
  image_file.cpp
  jpeg.cpp
  loader.cpp
  npy_source.cpp
  picture_files.cpp
  picture_store.cpp
  png.cpp
  preprocessing.cpp
  random.cpp
  resample.cpp
  settings.cpp
  shapes.cpp
  shuffle.cpp
  synthetic_source.cpp
  table.cpp
  text_file.cpp
  tint.cpp
  yolo_source.cpp)
target_link_libraries(lamina PRIVATE JPEG::JPEG PNG::PNG PkgConfig::LAMINA_IMAGES Threads::Threads ZLIB::ZLIB
  ${LAMINA_UNISTRING})
