cmake_minimum_required(VERSION 3.25)
project(Spanlight VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)
include(cmake/Data.cmake)

foreach(folder core importer codegen ui app)
  if(EXISTS "${PROJECT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
