# Copies the export helper and the example recipes to share/spanlight, where the executables look for them.

add_custom_target(spanlight_data ALL)
add_dependencies(product spanlight_data)

function(spanlight_share folder name)
  file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.py")
  foreach(source IN LISTS sources)
    cmake_path(GET source FILENAME file)
    set(copy "${PROJECT_BINARY_DIR}/share/spanlight/${name}/${file}")
    add_custom_command(OUTPUT "${copy}" DEPENDS "${source}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${copy}" VERBATIM)
    target_sources(spanlight_data PRIVATE "${copy}")
  endforeach()
endfunction()

spanlight_share(importer/python python)
spanlight_share(resources/examples examples)
