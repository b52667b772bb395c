# The files that need the JSON library.
spanlight_glob(json protocol/*_json.cpp protocol/messages.cpp protocol/profile_files.cpp protocol/span_names.cpp
  tune/torchao_config.cpp workspace/*.cpp)
spanlight_library(core_json OBJECT JOINED SOURCES ${json} PRIVATE deps::json)

spanlight_glob(sources */*.cpp EXCEPT ${json})
spanlight_library(core SOURCES ${sources} $<TARGET_OBJECTS:spanlight_core_json> PUBLIC Threads::Threads)
spanlight_check_layers(spanlight_core)
