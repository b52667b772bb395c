add_subdirectory(formats)

spanlight_glob(sources *.cpp aten/*.cpp interpreter/*.cpp)
spanlight_library(importer SOURCES ${sources} PUBLIC spanlight_formats)
