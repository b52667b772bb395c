spanlight_library(libtorch PRECOMPILED torch
  SOURCES libtorch/operation.cpp libtorch/probing.cpp libtorch/runtime.cpp libtorch/values.cpp
  PUBLIC spanlight_core
  PRIVATE deps::torch ${CMAKE_DL_LIBS})

spanlight_library(dnnl_patterns SOURCES dnnl/patterns.cpp PUBLIC spanlight_core)

spanlight_library(dnnl MODULE PRECOMPILED none
  SOURCES dnnl/device.cpp dnnl/primitive.cpp
  PRIVATE spanlight_core deps::dnnl)
target_compile_options(spanlight_dnnl PRIVATE -fopenmp)
