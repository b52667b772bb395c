# The comparisons with LibTorch, for every test program that defines test_device.h.
add_library(kernel_cases OBJECT
  kernel_case.cpp sampling.cpp map_test.cpp row_test.cpp contraction_test.cpp conv3d_test.cpp
  gather_matmul_test.cpp precision_test.cpp)
target_link_libraries(kernel_cases PUBLIC spanlight_codegen spanlight_graph_runner deps::torch GTest::gtest)
spanlight_configure_target(kernel_cases)

spanlight_test(codegen
  SOURCES amx_test.cpp chain_test.cpp choices_test.cpp decoding_test.cpp kernel_cache_test.cpp loops_test.cpp
    sort_test.cpp test_device.cpp transposition_test.cpp
  LIBRARIES kernel_cases)

add_subdirectory(gpu)
