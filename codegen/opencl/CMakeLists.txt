spanlight_dependency(opencl HEADERS CL/cl.h LIBRARIES OpenCL)
target_compile_definitions(deps::opencl INTERFACE CL_TARGET_OPENCL_VERSION=120)

spanlight_library(opencl
  SOURCES api.cpp context.cpp expressions.cpp hardware.cpp opencl_device.cpp source.cpp
  PUBLIC spanlight_gpu_schedule
  PRIVATE deps::opencl)
