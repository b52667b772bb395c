# What the window decides and computes, free of Qt.
spanlight_glob(logic charts/logic/*.cpp layout/*.cpp)
list(APPEND logic
  graph/box_tree.cpp graph/card.cpp graph/marks.cpp graph/nesting.cpp graph/opening.cpp graph/scene.cpp
  graph/stepping.cpp state/colouring.cpp state/details.cpp state/deviation.cpp state/named_selection.cpp
  state/repeats.cpp state/rules.cpp state/search.cpp state/selection.cpp state/stage.cpp state/statistics.cpp
  state/wording.cpp)
spanlight_library(ui_logic SOURCES ${logic} PUBLIC spanlight_core PRIVATE deps::graphviz)

spanlight_glob(sources *.cpp */*.cpp EXCEPT ${logic})
spanlight_library(ui MOC PRECOMPILED qt
  SOURCES ${sources}
  PUBLIC spanlight_core
  PRIVATE spanlight_ui_logic Qt6::Widgets Qt6::Svg deps::qcustomplot Threads::Threads)

file(GLOB looks CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/resources/icons/*.svg" "${PROJECT_SOURCE_DIR}/resources/themes/*.qss")
qt_add_resources(spanlight_ui looks PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources" FILES ${looks})

target_link_options(spanlight_ui INTERFACE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/charts/hide_qt.map")
