spanlight_library(ui_test_models SOURCES test_model.cpp PUBLIC spanlight_ui_logic)

spanlight_glob(logic *_logic_test.cpp)
list(APPEND logic box_tree_test.cpp layout_test.cpp state_test.cpp)
spanlight_test(ui_logic SOURCES ${logic} LIBRARIES spanlight_ui_test_models)

spanlight_executable(rising_peaks_worker SOURCES ../../app/worker_main.cpp ../support/rising_peaks.cpp
  LIBRARIES spanlight_commands)
add_dependencies(rising_peaks_worker spanlight-worker)

spanlight_glob(sources *.cpp EXCEPT ${logic} test_model.cpp)
spanlight_glob(fixtures *.py)
spanlight_test(ui_window OWN_MAIN PRECOMPILED qt_tests
  SOURCES ${sources}
  LIBRARIES spanlight_ssh_server spanlight_ui spanlight_ui_test_models Qt6::Widgets Qt6::Test
  FIXTURES ${fixtures} ../app/accuracy_models.py ../app/diff_models.py ../app/profile_models.py
    ../app/scaling_models.py
  DEPENDS bundle rising_peaks_worker spanlight spanlight_cuda_stand_in spanlight_ssh_account)

add_subdirectory(../bench/window bench EXCLUDE_FROM_ALL)
