spanlight_library(sample_ops MODULE PRECOMPILED none SOURCES sample_ops.cpp PRIVATE deps::torch)

spanlight_test(libtorch
  SOURCES libtorch_test.cpp
  LIBRARIES spanlight_libtorch
  DEPENDS spanlight_sample_ops)
