# What the window decides and computes, free of Qt.
spanlight_glob(logic logic/*.cpp logic/*/*.cpp)
spanlight_library(ui_logic SOURCES ${logic} PUBLIC spanlight_core PRIVATE deps::graphviz)

# The report has no Qt either, so that the worker writes it too, the portable one included.
set(page "${PROJECT_SOURCE_DIR}/resources/report")
set(page_script "${PROJECT_SOURCE_DIR}/cmake/PageShell.cmake")
file(GLOB page_parts CONFIGURE_DEPENDS "${page}/*.html" "${page}/*.css" "${page}/*.js")
add_custom_command(OUTPUT page_shell.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFOLDER=${page}" -DOUTPUT=page_shell.cpp -P "${page_script}"
  DEPENDS ${page_parts} "${page_script}" VERBATIM)
spanlight_glob(report report/*.cpp)
spanlight_library(ui_report JOINED SOURCES ${report} PUBLIC spanlight_ui_logic PRIVATE deps::json)
target_sources(spanlight_ui_report PRIVATE page_shell.cpp)

spanlight_glob(sources */*.cpp EXCEPT ${logic} ${report})
spanlight_glob(headers */*.h)
spanlight_library(ui JOINED PRECOMPILED qt
  SOURCES ${sources}
  MOC ${headers}
  PUBLIC spanlight_core
  PRIVATE spanlight_ui_report Qt6::Widgets Qt6::Svg deps::qcustomplot Threads::Threads)
spanlight_check_layers(spanlight_ui)

file(GLOB looks CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/resources/icons/*.svg" "${PROJECT_SOURCE_DIR}/resources/themes/*.qss")
qt_add_resources(spanlight_ui looks PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources" FILES ${looks})

target_link_options(spanlight_ui INTERFACE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/charts/hide_qt.map")
