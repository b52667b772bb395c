spanlight_test(importer
  SOURCES convert_test.cpp limits_test.cpp manual_test.cpp sketch.cpp sympy_test.cpp
  LIBRARIES spanlight_importer spanlight_source_listing)

spanlight_test(answers
  SOURCES answers_test.cpp
  LIBRARIES spanlight_engine
  FIXTURES converter_models.py
  DEPENDS spanlight_torch)

spanlight_test(extremes
  SOURCES extremes_test.cpp
  LIBRARIES spanlight_engine
  FIXTURES extreme_models.py)
