# The functions with which each folder declares its libraries and executables.

# Everything that a user runs, and no test.
add_custom_target(product)

# An installed file looks for libraries in its own tree first, which in a conda environment has them all, and
# then where they were when it was built. The build's own files search alike: for a path that it must rewrite
# as it installs, CMake makes room with empty entries, and to the loader those mean the current folder.
function(spanlight_install target)
  get_target_property(type ${target} TYPE)
  if(type MATCHES "EXECUTABLE|MODULE_LIBRARY")
    cmake_path(GET LIBRARY_gvplugin_dot_layout PARENT_PATH graphviz_plugins)
    set_property(TARGET ${target} PROPERTY INSTALL_RPATH
      $ORIGIN/../lib/spanlight $ORIGIN/../lib $ORIGIN/../lib/graphviz "${graphviz_plugins}")
    set_property(TARGET ${target} PROPERTY BUILD_WITH_INSTALL_RPATH ON)
    install(TARGETS ${target} RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
  endif()
endfunction()

# Includes are written from the repository root, yet the root is on no include path. Each top-level folder
# gets an include folder that holds only a link to itself, so a target sees just the folders that it links.
# A second argument names a set of Precompiled.cmake in place of the folder's usual one, or is `none`.
function(spanlight_configure_target target)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REGEX REPLACE "/.*" "" top "${folder}")
  set(view "${PROJECT_BINARY_DIR}/include/${top}")
  file(MAKE_DIRECTORY "${view}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${top}" "${view}/${top}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "${view}")
  target_compile_options(${target} PRIVATE ${SPANLIGHT_WARNINGS})
  if(top STREQUAL "tests")
    target_compile_options(${target} PRIVATE -O0)
    set(precompiled ${ARGN} tests)
  else()
    add_dependencies(product ${target})
    spanlight_install(${target})
    set(precompiled ${ARGN} standard)
  endif()
  list(GET precompiled 0 precompiled)
  if(precompiled STREQUAL "tests")
    target_link_libraries(${target} PRIVATE GTest::gmock)
  endif()
  if(NOT precompiled STREQUAL "none")
    target_precompile_headers(${target} REUSE_FROM precompiled_${precompiled})
  endif()
endfunction()

# spanlight_glob(VARIABLE PATTERN... [EXCEPT FILE...])
# Lists the files that match, relative to this folder, so that a new file needs no line in a list.
function(spanlight_glob variable)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "EXCEPT")
  file(GLOB files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS ${arg_UNPARSED_ARGUMENTS})
  list(REMOVE_ITEM files ${arg_EXCEPT})
  set(${variable} ${files} PARENT_SCOPE)
endfunction()

# Gives one generated file for each folder of `sources`, which includes all of that folder's. GCC instantiates the
# templates of LibTorch, Qt and the JSON library anew for every file, even with a precompiled header, and that
# takes longer than most files' own code. The files of one folder therefore share their anonymous namespace.
function(spanlight_join_sources target sources result)
  set(units "")
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
    cmake_path(GET path PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "${folder}" unit)
    list(APPEND units ${unit})
    string(APPEND text_${unit} "#include \"${path}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)
  set(files "")
  foreach(unit IN LISTS units)
    list(APPEND files "${CMAKE_CURRENT_BINARY_DIR}/${target}/${unit}.cpp")
    file(CONFIGURE OUTPUT "${target}/${unit}.cpp" CONTENT "${text_${unit}}")
  endforeach()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# spanlight_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...] [PRECOMPILED SET] [MOC HEADER...] [JOINED]
#                   [MODULE | OBJECT])
# Makes spanlight_NAME: a static library, one to load at run time, or objects for another. MOC is for headers
# with Q_OBJECT classes. JOINED compiles each folder as one file.
function(spanlight_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "JOINED;MODULE;OBJECT" "PRECOMPILED" "SOURCES;PUBLIC;PRIVATE;MOC")
  set(target spanlight_${name})
  set(kind STATIC)
  if(arg_MODULE)
    set(kind MODULE)
  elseif(arg_OBJECT)
    set(kind OBJECT)
  endif()
  set(sources ${arg_SOURCES})
  if(arg_JOINED)
    spanlight_join_sources(${target} "${arg_SOURCES}" sources)
    # It is never built. It gives the linter and editors a command for each file alone.
    add_library(${target}_by_file OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
    target_link_libraries(${target}_by_file PRIVATE ${arg_PUBLIC} ${arg_PRIVATE})
    target_include_directories(${target}_by_file PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
  endif()
  add_library(${target} ${kind} ${sources} ${arg_MOC})
  target_link_libraries(${target} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  if(arg_MOC)
    set_target_properties(${target} PROPERTIES AUTOMOC ON)
  endif()
  if(arg_JOINED)
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  endif()
  spanlight_configure_target(${target} ${arg_PRECOMPILED})
endfunction()

# spanlight_executable(NAME SOURCES ... [LIBRARIES ...] [PRECOMPILED SET] [MOC])
function(spanlight_executable name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MOC" "PRECOMPILED" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  set_target_properties(${name} PROPERTIES AUTOMOC ${arg_MOC})
  spanlight_configure_target(${name} ${arg_PRECOMPILED})
endfunction()

# Has the build of `target` fail where this folder's own folders include each other against its layers.txt.
function(spanlight_check_layers target)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.h *.cpp)
  set(script "${PROJECT_SOURCE_DIR}/cmake/CheckLayers.cmake")
  add_custom_command(OUTPUT layers.checked
    COMMAND "${CMAKE_COMMAND}" "-DTOP=${CMAKE_CURRENT_SOURCE_DIR}"
      "-DLAYERS=${CMAKE_CURRENT_SOURCE_DIR}/layers.txt" -P "${script}"
    COMMAND "${CMAKE_COMMAND}" -E touch layers.checked
    DEPENDS layers.txt "${script}" ${sources} COMMENT "Checking the layers of ${target}" VERBATIM)
  target_sources(${target} PRIVATE layers.checked)
endfunction()
