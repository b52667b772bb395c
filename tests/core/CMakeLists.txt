spanlight_library(test_ir
  SOURCES ../support/golden.cpp ../support/ir_parser.cpp
  PUBLIC spanlight_core spanlight_test_paths)

spanlight_test(core
  SOURCES ir_test.cpp passes_test.cpp protocol_test.cpp runtime_test.cpp
  LIBRARIES spanlight_test_ir spanlight_dnnl_patterns)
