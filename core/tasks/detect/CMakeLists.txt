find_package(Fontconfig REQUIRED)

target_sources(lamina PRIVATE
  anchors.cpp average_precision.cpp detect.cpp drawing.cpp heads.cpp lettering.cpp suppression.cpp yolo_loss.cpp
  yolo_targets.cpp)
target_link_libraries(lamina PRIVATE Fontconfig::Fontconfig)
