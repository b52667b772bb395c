spanlight_glob(sources */*.cpp)
spanlight_library(core SOURCES ${sources} PUBLIC Threads::Threads PRIVATE deps::json)
spanlight_check_layers(spanlight_core)
