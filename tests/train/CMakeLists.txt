find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(ZLIB REQUIRED)

# Writers of the files that Lamina reads, which the program's tests use too.
add_library(lamina_test_files STATIC data_files.cpp)
target_include_directories(lamina_test_files PUBLIC ..)
target_link_libraries(lamina_test_files
  PUBLIC lamina_internal
  PRIVATE JPEG::JPEG PNG::PNG PkgConfig::LAMINA_IMAGES ZLIB::ZLIB)

lamina_add_test(train devices_test.cpp record_test.cpp train_test.cpp updates_test.cpp)
target_link_libraries(test_train PRIVATE lamina_test_files)
