spanlight_test(app
  SOURCES command_test.cpp compile_test.cpp offload_test.cpp
  LIBRARIES spanlight_engine spanlight_test_ir deps::json
  FIXTURES command_models.py
  DEPENDS spanlight)
