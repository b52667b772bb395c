# What the window decides and computes, free of Qt.
spanlight_library(ui_logic
  SOURCES
    graph/box_tree.cpp graph/card.cpp graph/marks.cpp graph/nesting.cpp graph/opening.cpp graph/scene.cpp
    layout/graphviz_placement.cpp layout/layout.cpp layout/plain_placement.cpp layout/routes.cpp layout/rows.cpp
    state/colouring.cpp state/details.cpp state/rules.cpp state/selection.cpp state/stage.cpp
    state/statistics.cpp state/wording.cpp
  PUBLIC spanlight_core
  PRIVATE deps::graphviz)

spanlight_library(ui MOC
  SOURCES
    charts/bar_chart.cpp
    dialogs/import_dialog.cpp dialogs/shapes_dialog.cpp
    graph/canvas.cpp graph/card_painter.cpp graph/graph_view.cpp graph/layout_thread.cpp graph/scene_painter.cpp
    models/scope_model.cpp models/table_model.cpp
    panels/node_panel.cpp panels/offloads_panel.cpp panels/placement_menu.cpp panels/problems_panel.cpp
    panels/profile_panel.cpp panels/scope_panel.cpp panels/text_panel.cpp panels/widgets.cpp
    state/document.cpp state/worker_client.cpp
    style/theme.cpp
    window/bars.cpp window/main_window.cpp window/menus.cpp window/start_page.cpp window/workbench.cpp
    run_window.cpp
  PUBLIC spanlight_core
  PRIVATE spanlight_ui_logic Qt6::Widgets Qt6::Svg deps::qcustomplot Threads::Threads)

file(GLOB looks CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/resources/icons/*.svg" "${PROJECT_SOURCE_DIR}/resources/themes/*.qss")
qt_add_resources(spanlight_ui looks PREFIX / BASE "${PROJECT_SOURCE_DIR}/resources" FILES ${looks})

target_link_options(spanlight_ui INTERFACE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/charts/hide_qt.map")
