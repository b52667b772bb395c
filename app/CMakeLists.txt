spanlight_glob(arguments arguments/*.cpp)
spanlight_library(arguments OBJECT JOINED SOURCES ${arguments} PRIVATE spanlight_core deps::cli11 deps::json)

spanlight_library(command_line
  SOURCES backend_list.cpp client.cpp command_line.cpp command_parts.cpp descriptor.cpp install_paths.cpp
    progress_printer.cpp version.cpp workspace_options.cpp $<TARGET_OBJECTS:spanlight_arguments>
  PUBLIC spanlight_core
  PRIVATE deps::cli11)
# It reads what the backends' headers say of them, and links none.
target_include_directories(spanlight_command_line PRIVATE "${PROJECT_BINARY_DIR}/include/codegen")
# It reads the libraries' versions from their headers, and links none of them.
foreach(library IN ITEMS dnnl graphviz llvm torch)
  target_include_directories(spanlight_command_line SYSTEM
    PRIVATE $<TARGET_PROPERTY:deps::${library},INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
set_property(SOURCE version.cpp
  PROPERTY COMPILE_DEFINITIONS SPANLIGHT_VERSION="${PROJECT_VERSION}" SPANLIGHT_QT_VERSION="${Qt6_VERSION}")

# The kernels' tests link it too.
spanlight_library(graph_runner PRECOMPILED none
  SOURCES reference/graph_runner.cpp
  PUBLIC spanlight_core
  PRIVATE deps::torch)

spanlight_glob(reference reference/*.cpp EXCEPT reference/graph_runner.cpp)
spanlight_library(torch MODULE JOINED PRECOMPILED none
  SOURCES ${reference}
  PRIVATE spanlight_graph_runner spanlight_libtorch spanlight_torchscript deps::torch)

spanlight_glob(session backends/*.cpp program/*.cpp python/*.cpp session/*.cpp tensors/*.cpp verify/*.cpp)
spanlight_library(session
  SOURCES ${session}
  PUBLIC spanlight_command_line spanlight_importer spanlight_formats spanlight_backends
  PRIVATE ${CMAKE_DL_LIBS})

# LLVM is here for its hash function.
spanlight_glob(remote remote/*.cpp)
spanlight_library(remote JOINED SOURCES ${remote} PUBLIC spanlight_command_line PRIVATE deps::json deps::llvm)

# What is asked of one or two sessions, and takes many runs or writes files.
spanlight_glob(studies accuracy/*.cpp diff/*.cpp extract/*.cpp scaling/*.cpp tune/*.cpp)
spanlight_library(studies SOURCES ${studies} PUBLIC spanlight_session PRIVATE deps::json)

spanlight_glob(commands commands/*.cpp)
spanlight_library(commands JOINED SOURCES ${commands} PUBLIC spanlight_remote spanlight_studies
  PRIVATE spanlight_ui_report deps::json)

# It replaces `new` in each executable that names it. The tests keep the C library's.
spanlight_library(allocator OBJECT PRECOMPILED none SOURCES allocator.cpp PUBLIC deps::mimalloc)

spanlight_executable(spanlight-worker SOURCES worker_main.cpp LIBRARIES spanlight_allocator spanlight_commands)
get_property(backend_modules GLOBAL PROPERTY SPANLIGHT_BACKEND_MODULES)
add_dependencies(spanlight-worker ${backend_modules} spanlight_torch spanlight_data)

spanlight_executable(spanlight SOURCES main.cpp LIBRARIES spanlight_allocator spanlight_command_line spanlight_ui)
add_dependencies(spanlight spanlight-worker)
