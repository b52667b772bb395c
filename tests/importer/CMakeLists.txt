spanlight_test(importer
  SOURCES convert_test.cpp limits_test.cpp manual_test.cpp sketch.cpp sympy_test.cpp
  LIBRARIES spanlight_importer spanlight_source_listing)

spanlight_test(answers
  SOURCES answers_test.cpp conditions_test.cpp extremes_test.cpp python_ops_test.cpp quantized_test.cpp
  LIBRARIES spanlight_session
  FIXTURES condition_models.py converter_models.py extreme_models.py python_op_models.py quantized_models.py
  DEPENDS spanlight_torch)
