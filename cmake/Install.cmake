# What `cmake --install` puts beside the executables and modules, which install themselves (Targets.cmake).

set(desktop "${PROJECT_SOURCE_DIR}/packaging/desktop")
install(FILES "${desktop}/spanlight.desktop" DESTINATION share/applications)
install(FILES "${desktop}/spanlight.xml" DESTINATION share/mime/packages)
install(FILES resources/icons/spanlight.svg DESTINATION share/icons/hicolor/scalable/apps)
install(DIRECTORY docs/ DESTINATION share/doc/spanlight)

set(manual "${PROJECT_BINARY_DIR}/share/man/man1/spanlight.1")
add_custom_command(OUTPUT "${manual}"
  COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/packaging/man_page.py"
    $<TARGET_FILE:spanlight-worker> "${desktop}/spanlight.1.in" "${manual}"
  DEPENDS spanlight-worker packaging/man_page.py "${desktop}/spanlight.1.in" VERBATIM)
add_custom_target(man_page ALL DEPENDS "${manual}")
add_dependencies(product man_page)
install(FILES "${manual}" DESTINATION share/man/man1)

# conda-forge has no QCustomPlot, so it travels with the executable, unless it was built into it.
if(NOT SPANLIGHT_QCUSTOMPLOT_SOURCE)
  file(GLOB versions "${LIBRARY_QCustomPlotQt6}.*")
  file(COPY ${versions} DESTINATION "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/spanlight")
  install(PROGRAMS ${versions} DESTINATION lib/spanlight)
endif()

install(DIRECTORY packaging/licences/ DESTINATION share/licenses/spanlight)
install(FILES LICENSE DESTINATION share/licenses/spanlight RENAME GPL-3.txt)
