# Takes the compiler, tools and libraries from the environment that packaging/dev makes, with no activation.

include("${CMAKE_CURRENT_LIST_DIR}/CacheFolder.cmake")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES SPANLIGHT_CACHE)

set(environment "${SPANLIGHT_CACHE}/env")
set(CMAKE_CXX_COMPILER "${environment}/bin/x86_64-conda-linux-gnu-g++")
if(NOT EXISTS "${CMAKE_CXX_COMPILER}")
  message(FATAL_ERROR "There is no environment in ${environment}. Run packaging/dev setup first.")
endif()

set(CMAKE_MAKE_PROGRAM "${environment}/bin/ninja" CACHE FILEPATH "The build tool")
set(Python3_EXECUTABLE "${environment}/bin/python" CACHE FILEPATH "The Python that has PyTorch")
set(CMAKE_PREFIX_PATH "${environment}")

# The system's libraries are built against another C library than the compiler's, so they must not be found.
set(CMAKE_FIND_ROOT_PATH "${environment}" "${environment}/x86_64-conda-linux-gnu/sysroot")
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
