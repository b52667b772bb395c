# The functions with which each folder under tests/ declares its tests.

# Tests neither read the user's compiled kernels nor add to them. Nor do they time kernels on a stand-in.
set(SPANLIGHT_TEST_VARIABLES QT_QPA_PLATFORM=offscreen SPANLIGHT_GPU_TUNING=off
  "SPANLIGHT_BUILD=${PROJECT_BINARY_DIR}" "SPANLIGHT_KERNEL_CACHE=${PROJECT_BINARY_DIR}/kernel-cache")

# Makes fixtures_STEM, which leaves the script's output at fixtures/STEM. Several tests may name one script.
function(spanlight_fixture script inputs result)
  cmake_path(ABSOLUTE_PATH script NORMALIZE)
  cmake_path(GET script STEM stem)
  set(target fixtures_${stem})
  set(${result} ${target} PARENT_SCOPE)
  if(TARGET ${target})
    get_target_property(known ${target} FIXTURE_SCRIPT)
    if(NOT known STREQUAL script)
      message(FATAL_ERROR "Fixture scripts need different names: ${known} and ${script}")
    endif()
    return()
  endif()
  add_custom_target(${target}
    COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/packaging/fixture.py"
      "${SPANLIGHT_CACHE}/fixtures" "${PROJECT_BINARY_DIR}/fixtures/${stem}" "${script}" ${inputs}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" COMMENT "Test models of ${stem}.py" VERBATIM)
  set_target_properties(${target} PROPERTIES FIXTURE_SCRIPT "${script}")
endfunction()

# spanlight_test(NAME SOURCES ... [LIBRARIES ...] [FIXTURES script.py ...] [FIXTURE_INPUTS file ...]
#                [DEPENDS target ...] [PRECOMPILED SET] [OWN_MAIN] [MOC])
# Makes the GoogleTest executable NAME_test. FIXTURE_INPUTS are what the scripts read from other folders.
function(spanlight_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OWN_MAIN;MOC" "PRECOMPILED"
    "SOURCES;LIBRARIES;FIXTURES;FIXTURE_INPUTS;DEPENDS")
  set(target ${name}_test)
  if(NOT arg_PRECOMPILED)
    set(arg_PRECOMPILED tests)
  endif()
  spanlight_executable(${target} SOURCES ${arg_SOURCES} PRECOMPILED ${arg_PRECOMPILED}
    LIBRARIES ${arg_LIBRARIES} spanlight_test_paths GTest::gmock GTest::gtest)
  set_target_properties(${target} PROPERTIES AUTOMOC ${arg_MOC})
  if(NOT arg_OWN_MAIN)
    target_link_libraries(${target} PRIVATE GTest::gtest_main)
  endif()
  foreach(script IN LISTS arg_FIXTURES)
    spanlight_fixture("${script}" "${arg_FIXTURE_INPUTS}" fixture)
    list(APPEND arg_DEPENDS ${fixture})
  endforeach()
  if(arg_DEPENDS)
    add_dependencies(${target} ${arg_DEPENDS})
  endif()
  # One process for all of an executable's cases: loading LibTorch takes longer than most of them.
  add_test(NAME ${name} COMMAND ${target} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${SPANLIGHT_TEST_VARIABLES}" TIMEOUT 900)
endfunction()

# Runs the unittest modules of one folder under tests/. A second argument names another Python.
function(spanlight_python_test folder)
  set(pythons ${ARGN} "${Python3_EXECUTABLE}")
  list(GET pythons 0 python)
  add_test(NAME ${folder} COMMAND "${python}" -m unittest discover --pattern "*_test.py"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}/tests/${folder}")
  set_tests_properties(${folder} PROPERTIES ENVIRONMENT "${SPANLIGHT_TEST_VARIABLES}" TIMEOUT 900)
endfunction()
