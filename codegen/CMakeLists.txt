spanlight_glob(sources llvm/*.cpp loops/*.cpp schedule/*/*.cpp)
spanlight_library(codegen SOURCES ${sources} PUBLIC spanlight_core PRIVATE deps::llvm)
set_source_files_properties(llvm/jit.cpp PROPERTIES COMPILE_DEFINITIONS SPANLIGHT_VERSION="${PROJECT_VERSION}")

# What the worker links. Every other device or backend is a folder with a CMakeLists.txt that adds itself here.
add_library(spanlight_backends INTERFACE)
target_link_libraries(spanlight_backends INTERFACE spanlight_codegen)
spanlight_glob(lists */CMakeLists.txt offload/*/CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
