spanlight_library(gpu_schedule
  SOURCES map.cpp product.cpp reduce.cpp schedule.cpp sort.cpp teams.cpp tiling.cpp
  PUBLIC spanlight_codegen)
