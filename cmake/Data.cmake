# Copies the export helper, the Python package and the example recipes to share/spanlight, where the executables look for them.

add_custom_target(spanlight_data ALL)
add_dependencies(product spanlight_data)

function(spanlight_share folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${folder}/*.py" "${PROJECT_SOURCE_DIR}/${folder}/py.typed")
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH file "${PROJECT_SOURCE_DIR}/${folder}" "${source}")
    set(copy "${PROJECT_BINARY_DIR}/share/spanlight/${name}/${file}")
    add_custom_command(OUTPUT "${copy}" DEPENDS "${source}"
      COMMAND "${CMAKE_COMMAND}" -E copy "${source}" "${copy}" VERBATIM)
    target_sources(spanlight_data PRIVATE "${copy}")
  endforeach()
  install(DIRECTORY "${folder}/" DESTINATION "share/spanlight/${name}"
    FILES_MATCHING PATTERN "*.py" PATTERN py.typed PATTERN __pycache__ EXCLUDE)
endfunction()

spanlight_share(importer/python python)
spanlight_share(app/python/spanlight python/spanlight)
spanlight_share(resources/examples examples)

# `export` prefers the Python beside the executables. An installed tree gets no such link.
file(MAKE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
file(CREATE_LINK "${Python3_EXECUTABLE}" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/python3" SYMBOLIC)
