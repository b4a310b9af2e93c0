target_sources(lamina PRIVATE
  adam.cpp
  benchmark.cpp
  builtins.cpp
  calibration.cpp
  checkpoint.cpp
  config_changes.cpp
  datasets.cpp
  device_sampling.cpp
  distributed/agreement.cpp
  distributed/buckets.cpp
  distributed/job.cpp
  distributed/launcher.cpp
  distributed/lazy.cpp
  distributed/rank_copies.cpp
  distributed/reconcile.cpp
  distributed/settings.cpp
  distributed/share_loader.cpp
  distributed/sharded.cpp
  distributed/shards.cpp
  distributed/sharing.cpp
  evaluation.cpp
  fitting.cpp
  initialization.cpp
  inspection.cpp
  model_source.cpp
  patterns.cpp
  pinning.cpp
  prediction.cpp
  prediction_files.cpp
  prediction_tiles.cpp
  predictor.cpp
  profile.cpp
  recipe.cpp
  report/chart.cpp
  report/markup.cpp
  report/report.cpp
  run_folder.cpp
  run_log.cpp
  run_record.cpp
  runner.cpp
  schedule.cpp
  settings.cpp
  sgd.cpp
  states.cpp
  step_graph.cpp
  trainer.cpp
  updates.cpp
  weights.cpp)

file(READ report/style.css style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/style.css)
file(CONFIGURE OUTPUT report_style.hpp CONTENT "constexpr const char* report_style = R\"css(@style@)css\";\n" @ONLY)
target_include_directories(lamina PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
