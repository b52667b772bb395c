spanlight_test(codegen
  SOURCES kernel_case.cpp reference.cpp loops_test.cpp map_test.cpp row_test.cpp contraction_test.cpp
  LIBRARIES spanlight_codegen deps::torch)
