# What holds for the whole build: the language, where outputs go, the compiler cache and the linker.

include("${CMAKE_CURRENT_LIST_DIR}/CacheFolder.cmake")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)
set(CMAKE_AUTOGEN_ORIGIN_DEPENDS OFF)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

option(SPANLIGHT_WERROR "Treat warnings as errors" ON)
# Designated initializers may leave members out. The last two warnings misfire inside GCC's own library.
set(SPANLIGHT_WARNINGS
  -Wall -Wextra -Wshadow -Wnon-virtual-dtor -Woverloaded-virtual -Wimplicit-fallthrough
  $<$<BOOL:${SPANLIGHT_WERROR}>:-Werror>
  -Wno-missing-field-initializers
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-dangling-reference>")

# With paths made relative to the checkout, every clone hits the same cache entries.
find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE_PROGRAM}"
    "cache_dir=${SPANLIGHT_CACHE}/ccache" "base_dir=${PROJECT_SOURCE_DIR}"
    depend_mode=true compiler_check=content
    sloppiness=include_file_ctime,include_file_mtime,pch_defines,time_macros)
endif()

find_program(MOLD_PROGRAM ld.mold)
if(MOLD_PROGRAM)
  cmake_path(GET MOLD_PROGRAM PARENT_PATH mold_folder)
  add_link_options("-B${mold_folder}" -fuse-ld=mold)
endif()

# DT_RPATH, unlike DT_RUNPATH, also serves the libraries' own needs and wins over LD_LIBRARY_PATH. So
# Debian's QCustomPlot gets our Qt, and another LibTorch on the user's path does no harm.
add_link_options(-pthread LINKER:--disable-new-dtags,--as-needed,--allow-shlib-undefined)
