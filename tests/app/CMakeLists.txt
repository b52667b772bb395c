spanlight_glob(sources *.cpp)
spanlight_glob(fixtures *.py)
spanlight_test(app
  SOURCES ${sources}
  LIBRARIES spanlight_session spanlight_test_ir deps::json
  FIXTURES ${fixtures}
  DEPENDS spanlight spanlight_cuda_stand_in)
