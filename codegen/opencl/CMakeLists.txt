spanlight_dependency(opencl HEADERS CL/cl.h LIBRARIES OpenCL)
target_compile_definitions(deps::opencl INTERFACE CL_TARGET_OPENCL_VERSION=120)

spanlight_library(opencl
  SOURCES api.cpp context.cpp expressions.cpp hardware.cpp opencl_device.cpp source.cpp
  PUBLIC spanlight_codegen
  PRIVATE deps::opencl)
target_link_libraries(spanlight_backends INTERFACE spanlight_opencl)
