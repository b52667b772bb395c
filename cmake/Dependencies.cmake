# Finds every third-party library, and offers those without a light target of their own as deps::NAME.

find_package(Threads REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_package(Qt6 REQUIRED COMPONENTS Widgets Svg PrintSupport Concurrent Test)
if(BUILD_TESTING)
  find_package(GTest CONFIG REQUIRED)
endif()

# Makes deps::NAME from the folders that hold HEADERS, and from LIBRARIES. The package files of LibTorch
# and LLVM are passed over on purpose: they are slow, change compiler flags and search for unused libraries.
function(spanlight_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES;SUFFIXES;SEARCH")
  add_library(deps::${name} INTERFACE IMPORTED GLOBAL)
  foreach(header IN LISTS arg_HEADERS)
    string(MAKE_C_IDENTIFIER "INCLUDE_${header}" folder)
    find_path(${folder} ${header} PATH_SUFFIXES ${arg_SUFFIXES} ${arg_SEARCH} REQUIRED)
    target_include_directories(deps::${name} SYSTEM INTERFACE "${${folder}}")
  endforeach()
  foreach(library IN LISTS arg_LIBRARIES)
    find_library(LIBRARY_${library} ${library} PATH_SUFFIXES ${arg_SUFFIXES} ${arg_SEARCH} REQUIRED)
    target_link_libraries(deps::${name} INTERFACE "${LIBRARY_${library}}")
  endforeach()
endfunction()

spanlight_dependency(json HEADERS nlohmann/json.hpp)
spanlight_dependency(cli11 HEADERS CLI/CLI.hpp)
spanlight_dependency(zip HEADERS zip.h LIBRARIES zip)
spanlight_dependency(mimalloc HEADERS mimalloc.h LIBRARIES mimalloc)
spanlight_dependency(llvm HEADERS llvm/IR/Module.h LIBRARIES LLVM-19)
spanlight_dependency(torch
  HEADERS ATen/ATen.h torch/torch.h SUFFIXES torch/csrc/api/include LIBRARIES torch_cpu c10)
spanlight_dependency(dnnl HEADERS oneapi/dnnl/dnnl.hpp LIBRARIES dnnl gomp)
spanlight_dependency(graphviz
  HEADERS graphviz/gvc.h gvc.h SUFFIXES graphviz LIBRARIES gvc cgraph cdt gvplugin_dot_layout)

set(SPANLIGHT_QCUSTOMPLOT_SOURCE "$ENV{SPANLIGHT_QCUSTOMPLOT_SOURCE}"
  CACHE PATH "A folder with qcustomplot.h and qcustomplot.cpp, to build instead of using a packaged library")
if(SPANLIGHT_QCUSTOMPLOT_SOURCE)
  add_library(qcustomplot STATIC
    "${SPANLIGHT_QCUSTOMPLOT_SOURCE}/qcustomplot.cpp" "${SPANLIGHT_QCUSTOMPLOT_SOURCE}/qcustomplot.h")
  set_target_properties(qcustomplot PROPERTIES AUTOMOC ON CXX_STANDARD 17)
  target_compile_options(qcustomplot PRIVATE -w)
  target_include_directories(qcustomplot SYSTEM PUBLIC "${SPANLIGHT_QCUSTOMPLOT_SOURCE}")
  target_link_libraries(qcustomplot PUBLIC Qt6::Widgets Qt6::PrintSupport)
  add_library(deps::qcustomplot ALIAS qcustomplot)
else()
  set(unpacked "${SPANLIGHT_CACHE}/qcustomplot")
  spanlight_dependency(qcustomplot HEADERS qcustomplot.h LIBRARIES QCustomPlotQt6
    SEARCH HINTS "${unpacked}/include" "${unpacked}/lib" NO_CMAKE_FIND_ROOT_PATH)
  target_compile_definitions(deps::qcustomplot INTERFACE QCUSTOMPLOT_USE_LIBRARY)
  target_link_libraries(deps::qcustomplot INTERFACE Qt6::Widgets Qt6::PrintSupport)
endif()
