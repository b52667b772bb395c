spanlight_library(libtorch
  SOURCES libtorch/operation.cpp libtorch/probing.cpp libtorch/runtime.cpp libtorch/values.cpp
  PUBLIC spanlight_core
  PRIVATE deps::torch ${CMAKE_DL_LIBS})

spanlight_library(dnnl_patterns SOURCES dnnl/patterns.cpp PUBLIC spanlight_core)
