spanlight_library(cuda_driver
  SOURCES driver/context.cpp driver/driver.cpp driver/graph.cpp driver/module.cpp
  PUBLIC spanlight_core
  PRIVATE ${CMAKE_DL_LIBS})

spanlight_library(cuda
  SOURCES
    architecture.cpp
    cuda_device.cpp
    math/arithmetic.cpp
    math/exponential.cpp
    math/library.cpp
    math/special.cpp
    math/trigonometric.cpp
    mma_check.cpp
    nvptx_module.cpp overlap.cpp
    ptx.cpp
    tensor_cores.cpp
  PUBLIC spanlight_cuda_driver spanlight_codegen
  PRIVATE deps::llvm)
target_link_libraries(spanlight_backends INTERFACE spanlight_cuda)
