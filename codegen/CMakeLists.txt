spanlight_library(codegen
  SOURCES
    llvm/cpu_device.cpp
    llvm/emitter.cpp
    llvm/host.cpp
    llvm/jit.cpp
    loops/builder.cpp
    loops/index.cpp
    loops/math.cpp
    loops/operations.cpp
    loops/printer.cpp
    loops/program.cpp
    schedule/blocking.cpp
    schedule/compile_each.cpp
    schedule/contraction.cpp
    schedule/formula_lowering.cpp
    schedule/kernel_writer.cpp
    schedule/map.cpp
    schedule/movement.cpp
    schedule/product.cpp
    schedule/reduce.cpp
    schedule/rows.cpp
    schedule/schedule.cpp
    schedule/sort.cpp
    schedule/storage.cpp
    schedule/sweep.cpp
    schedule/window.cpp
  PUBLIC spanlight_core
  PRIVATE deps::llvm)

add_subdirectory(schedule/gpu)
add_subdirectory(cuda)
add_subdirectory(opencl)

add_subdirectory(offload)
