spanlight_test(gpu
  SOURCES opencl_test.cpp schedule_cases_test.cpp schedule_test.cpp test_device.cpp
  LIBRARIES kernel_cases spanlight_opencl deps::opencl)
