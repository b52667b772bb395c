include("${PROJECT_SOURCE_DIR}/cmake/Tests.cmake")

# The only file that is compiled with this checkout's paths, so that all others hit the cache in any clone.
spanlight_library(test_paths SOURCES support/paths.cpp)
target_compile_definitions(spanlight_test_paths PRIVATE
  SPANLIGHT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  SPANLIGHT_BUILD_DIR="${PROJECT_BINARY_DIR}"
  SPANLIGHT_PYTHON="${Python3_EXECUTABLE}")

spanlight_library(ssh_account MODULE PRECOMPILED none SOURCES support/ssh_account.cpp)
set_target_properties(spanlight_ssh_account PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand_in")
spanlight_library(ssh_server SOURCES support/ssh_server.cpp PUBLIC spanlight_core spanlight_test_paths)

# A new build tree starts its tests in this order. The short ones come last, to keep every core busy to the end.
spanlight_python_test(python)
foreach(folder importer ui app codegen codegen/cuda codegen/offload importer/formats core)
  add_subdirectory(${folder})
endforeach()

spanlight_python_test(client "${SPANLIGHT_CACHE}/client-env/bin/python")
spanlight_python_test(packaging)
set_target_properties(bundle PROPERTIES EXCLUDE_FROM_ALL OFF)
spanlight_python_test(bench)
add_subdirectory(report)

add_subdirectory(fuzz EXCLUDE_FROM_ALL)
