spanlight_glob(sources *.cpp container/*.cpp pt2/*.cpp)
spanlight_library(formats SOURCES ${sources} PUBLIC spanlight_core PRIVATE deps::zip)

spanlight_glob(torchscript torchscript/*.cpp)
spanlight_library(torchscript JOINED PRECOMPILED none
  SOURCES ${torchscript}
  PUBLIC spanlight_formats
  PRIVATE deps::torch)
