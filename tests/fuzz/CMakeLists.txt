# Outside the default build; `packaging/dev fuzz` builds and runs these. They compile the few sources that they
# need again, with sanitizers, and so link neither LibTorch, LLVM nor Qt.

function(spanlight_sanitized name sanitizers)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;TESTED;LIBRARIES")
  list(TRANSFORM arg_TESTED PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB tested CONFIGURE_DEPENDS ${arg_TESTED})
  add_library(${name}_tested STATIC ${tested})
  # The linter has these files from their own targets.
  set_target_properties(${name}_tested PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name}_tested PUBLIC "${PROJECT_SOURCE_DIR}")
  target_compile_definitions(${name}_tested PUBLIC _GLIBCXX_ASSERTIONS)
  target_precompile_headers(${name}_tested PRIVATE
    <algorithm> <functional> <map> <memory> <optional> <string> <unordered_map> <variant> <vector>)
  # Optimizing would take longer than most runs.
  target_compile_options(${name}_tested PUBLIC -O0 -g1 -fsanitize=${sanitizers})
  target_link_options(${name}_tested PUBLIC -fsanitize=${sanitizers})
  target_link_libraries(${name}_tested PUBLIC Threads::Threads ${arg_LIBRARIES})
  add_executable(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${SPANLIGHT_WARNINGS})
  target_link_libraries(${name} PRIVATE ${name}_tested)
endfunction()

spanlight_sanitized(fuzz_readers address,undefined,float-cast-overflow
  SOURCES driver.cpp file_targets.cpp mutations.cpp op_target.cpp
  TESTED
    core/ir/*.cpp core/ops/*.cpp core/options/*.cpp core/support/*.cpp
    core/workspace/workspace.cpp core/protocol/*_json.cpp core/protocol/messages.cpp
    importer/*.cpp importer/aten/*.cpp importer/interpreter/*.cpp
    importer/formats/*.cpp importer/formats/container/*.cpp importer/formats/pt2/*.cpp
    tests/importer/formats/made_files.cpp
  LIBRARIES deps::json deps::zip spanlight_core spanlight_test_paths)
add_dependencies(fuzz_readers fixtures_converter_models fixtures_exported_files fixtures_tensor_files)

spanlight_sanitized(race_thread_pool thread
  SOURCES race_thread_pool.cpp
  TESTED
    core/runtime/default_threads.cpp core/runtime/thread_pool.cpp
    core/support/control_groups.cpp core/support/stopwatch.cpp core/support/text.cpp)
