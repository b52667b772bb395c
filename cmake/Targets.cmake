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

# spanlight_library(NAME SOURCES ... [PUBLIC ...] [PRIVATE ...] [PRECOMPILED SET] [MOC] [MODULE | OBJECT])
# Makes spanlight_NAME: a static library, one to load at run time, or objects for another. MOC is for Q_OBJECT classes.
function(spanlight_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "MOC;MODULE;OBJECT" "PRECOMPILED" "SOURCES;PUBLIC;PRIVATE")
  set(kind STATIC)
  if(arg_MODULE)
    set(kind MODULE)
  elseif(arg_OBJECT)
    set(kind OBJECT)
  endif()
  add_library(spanlight_${name} ${kind} ${arg_SOURCES})
  target_link_libraries(spanlight_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  set_target_properties(spanlight_${name} PROPERTIES AUTOMOC ${arg_MOC})
  spanlight_configure_target(spanlight_${name} ${arg_PRECOMPILED})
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
