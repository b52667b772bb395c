spanlight_library(ui_test_models SOURCES test_model.cpp PUBLIC spanlight_ui_logic)

spanlight_test(ui_logic
  SOURCES box_tree_test.cpp layout_test.cpp state_test.cpp
  LIBRARIES spanlight_ui_test_models)

spanlight_test(ui_window OWN_MAIN
  SOURCES item_models_test.cpp window_driver.cpp window_test.cpp
  LIBRARIES spanlight_ui spanlight_ui_test_models Qt6::Widgets Qt6::Test
  FIXTURES window_models.py
  DEPENDS spanlight-worker)
