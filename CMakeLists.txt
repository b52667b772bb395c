cmake_minimum_required(VERSION 3.25)
project(Spanlight VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Precompiled.cmake)
include(cmake/Targets.cmake)
include(cmake/Data.cmake)

add_subdirectory(core)
add_subdirectory(importer)
add_subdirectory(codegen)
add_subdirectory(ui)
add_subdirectory(app)
include(cmake/Install.cmake)
include(cmake/Bundle.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
