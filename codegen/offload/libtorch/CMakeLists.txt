spanlight_library(libtorch JOINED PRECOMPILED none
  SOURCES operation.cpp probing.cpp runtime.cpp values.cpp
  PUBLIC spanlight_core
  PRIVATE deps::torch ${CMAKE_DL_LIBS})
