# What the window decides and computes, free of Qt.
spanlight_glob(logic logic/*.cpp logic/*/*.cpp)
spanlight_library(ui_logic SOURCES ${logic} PUBLIC spanlight_core PRIVATE deps::graphviz)

spanlight_glob(sources */*.cpp EXCEPT ${logic})
spanlight_glob(headers */*.h)
spanlight_library(ui JOINED PRECOMPILED qt
  SOURCES ${sources}
  MOC ${headers}
  PUBLIC spanlight_core
  PRIVATE spanlight_ui_logic Qt6::Widgets Qt6::Svg deps::qcustomplot Threads::Threads)
spanlight_check_layers(spanlight_ui)

file(GLOB looks CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/resources/icons/*.svg" "${PROJECT_SOURCE_DIR}/resources/themes/*.qss")
qt_add_resources(spanlight_ui looks PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources" FILES ${looks})

target_link_options(spanlight_ui INTERFACE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/charts/hide_qt.map")
