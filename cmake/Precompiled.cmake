# Headers of other libraries that are parsed once for many files. Parsing them is most of the work in a small
# file: over a second for the standard library's, and several for Qt's. None of the project's
# own headers is here, so no edit rebuilds these. clang-tidy runs without them, and so finds a missing include.

# GCC takes a precompiled header only with the options that made it, so programs get those of libraries.
add_compile_options(-fPIC -pthread)

# spanlight_precompiled(NAME HEADERS ... [LIBRARIES ...] [OPTIONS ...])
# Makes the set that `PRECOMPILED NAME` gives a target.
function(spanlight_precompiled name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "HEADERS;LIBRARIES;OPTIONS")
  set(source "${PROJECT_BINARY_DIR}/precompiled.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "")
  add_library(precompiled_${name} OBJECT EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(precompiled_${name} PRIVATE ${arg_LIBRARIES})
  target_compile_options(precompiled_${name} PRIVATE ${arg_OPTIONS})
  target_precompile_headers(precompiled_${name} PRIVATE
    <algorithm> <array> <cmath> <functional> <map> <memory> <numeric> <optional> <set> <span> <string>
    <unordered_map> <unordered_set> <variant> <vector> ${arg_HEADERS})
endfunction()

spanlight_precompiled(standard)
spanlight_precompiled(qt LIBRARIES Qt6::Widgets
  HEADERS <QAbstractItemView> <QAction> <QApplication> <QBoxLayout> <QComboBox> <QDir> <QHeaderView> <QLabel>
    <QLineEdit> <QMenu> <QPainter> <QPushButton> <QTableView> <QToolButton>)
if(BUILD_TESTING)
  spanlight_precompiled(tests LIBRARIES GTest::gmock OPTIONS -O0 HEADERS <gmock/gmock.h> <filesystem>)
  spanlight_precompiled(qt_tests LIBRARIES GTest::gmock Qt6::Widgets OPTIONS -O0
    HEADERS <gmock/gmock.h> <filesystem> <QAbstractItemView> <QApplication> <QMainWindow> <QPainter>)
endif()
