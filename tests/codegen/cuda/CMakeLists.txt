# With LD_LIBRARY_PATH set to its folder, any program takes it for the driver.
spanlight_library(cuda_stand_in MODULE PRECOMPILED none
  SOURCES stand_in/driver.cpp stand_in/ptx_arithmetic.cpp stand_in/ptx_code.cpp stand_in/ptx_machine.cpp
    stand_in/ptx_warps.cpp stand_in/streams.cpp stand_in/fault_on_request.cpp
  PRIVATE spanlight_core)
set_target_properties(spanlight_cuda_stand_in PROPERTIES
  OUTPUT_NAME cuda SUFFIX .so.1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/stand_in")
set_source_files_properties(stand_in/ptx_arithmetic.cpp stand_in/ptx_machine.cpp stand_in/ptx_warps.cpp
  PROPERTIES COMPILE_OPTIONS -O2)

spanlight_library(cuda_cases
  SOURCES cases.cpp
  PUBLIC spanlight_cuda spanlight_test_ir)

spanlight_test(cuda
  SOURCES cases_test.cpp declarations_test.cpp driver_test.cpp math_test.cpp tuning_test.cpp
  LIBRARIES spanlight_cuda_cases ${CMAKE_DL_LIBS}
  DEPENDS spanlight_cuda_stand_in)

spanlight_test(cuda_kernels
  SOURCES test_device.cpp ../gpu/schedule_cases_test.cpp
  LIBRARIES kernel_cases spanlight_cuda ${CMAKE_DL_LIBS}
  DEPENDS spanlight_cuda_stand_in)

spanlight_test(cuda_hardware SOURCES hardware_test.cpp LIBRARIES spanlight_cuda_cases)
set_tests_properties(cuda_hardware PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED"
  ENVIRONMENT_MODIFICATION SPANLIGHT_GPU_TUNING=unset:)

# The toolkit is only a second opinion. The tests that ask for it are skipped without it.
find_program(PTXAS_PROGRAM ptxas PATHS /usr/local/cuda/bin)
set(toolkit "")
if(PTXAS_PROGRAM)
  file(REAL_PATH "${PTXAS_PROGRAM}" toolkit)
  cmake_path(SET toolkit NORMALIZE "${toolkit}/../..")
endif()
set_source_files_properties(cases_test.cpp PROPERTIES COMPILE_DEFINITIONS
  SPANLIGHT_PTXAS="$<$<BOOL:${PTXAS_PROGRAM}>:${PTXAS_PROGRAM}>")
if(toolkit AND EXISTS "${toolkit}include/cuda.h")
  set_source_files_properties(declarations_test.cpp PROPERTIES COMPILE_OPTIONS "-isystem${toolkit}include")
endif()
