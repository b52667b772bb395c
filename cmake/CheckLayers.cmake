# A script that fails where a folder includes one that it may not: cmake -DTOP=DIR -DLAYERS=FILE -P CheckLayers.cmake
#
# Each line of LAYERS is a folder of TOP, a colon, and the folders that it builds on. It may include those, and
# whatever they may. A line names only folders above it, so no two folders can include each other.

cmake_minimum_required(VERSION 3.25)
cmake_path(GET TOP FILENAME top_name)

file(STRINGS "${LAYERS}" lines REGEX "^[a-z_]+:")
foreach(line IN LISTS lines)
  string(REGEX MATCHALL "[a-z_]+" below "${line}")
  list(POP_FRONT below folder)
  set(allowed ${folder})
  foreach(lower IN LISTS below)
    if(NOT DEFINED allowed_${lower})
      message(FATAL_ERROR "${LAYERS}: ${folder} builds on ${lower}, which must stand above it")
    endif()
    list(APPEND allowed ${allowed_${lower}})
  endforeach()
  if(DEFINED allowed_${folder})
    message(FATAL_ERROR "${LAYERS}: ${folder} is listed twice")
  endif()
  set(allowed_${folder} ${allowed})
endforeach()

file(GLOB_RECURSE sources RELATIVE "${TOP}" "${TOP}/*.h" "${TOP}/*.cpp")
foreach(source IN LISTS sources)
  string(REGEX REPLACE "/.*" "" folder "${source}")
  if(NOT DEFINED allowed_${folder})
    message(FATAL_ERROR "${top_name}/${source} is in no folder that ${LAYERS} lists")
  endif()
  file(STRINGS "${TOP}/${source}" includes REGEX "^ *# *include *[\"<](${top_name}|\\.\\.)/")
  foreach(line IN LISTS includes)
    string(REGEX REPLACE "^[^/]*/([^/\">]*).*" "\\1" included "${line}")
    if(NOT included IN_LIST allowed_${folder})
      message(SEND_ERROR "${top_name}/${source} includes from ${included}, which ${LAYERS} does not allow")
    endif()
  endforeach()
endforeach()
