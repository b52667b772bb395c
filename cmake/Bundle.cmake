# The portable worker: the worker's own objects, linked with only the parts of LLVM that they use.

find_program(LLVM_CONFIG_PROGRAM llvm-config REQUIRED)
execute_process(COMMAND "${LLVM_CONFIG_PROGRAM}" --link-static --libnames orcjit x86codegen nvptxcodegen
  OUTPUT_VARIABLE llvm_archives COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives UNIX_COMMAND "${llvm_archives}")
spanlight_dependency(static_llvm LIBRARIES ${llvm_archives} libz.so.1 libzstd.so.1)
set_property(TARGET deps::llvm PROPERTY INTERFACE_LINK_LIBRARIES
  "$<IF:$<BOOL:$<TARGET_PROPERTY:SPANLIGHT_STATIC_LLVM>>,deps::static_llvm,${LIBRARY_LLVM-19}>")

add_executable(portable_worker EXCLUDE_FROM_ALL app/worker_main.cpp)
target_link_libraries(portable_worker PRIVATE spanlight_allocator spanlight_commands ${CMAKE_DL_LIBS} rt)
# LLVM's symbols stay hidden, since PoCL and Mesa load an LLVM of their own into the process.
target_link_options(portable_worker PRIVATE LINKER:--exclude-libs,ALL,--gc-sections,--strip-all)
set_target_properties(portable_worker PROPERTIES
  SPANLIGHT_STATIC_LLVM ON
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bundle"
  INSTALL_RPATH $ORIGIN/../lib
  BUILD_WITH_INSTALL_RPATH ON
  EXPORT_COMPILE_COMMANDS OFF)

set(bundle "${PROJECT_BINARY_DIR}/bundle/spanlight-worker-linux-x86_64.tar.gz")
file(GLOB_RECURSE bundled CONFIGURE_DEPENDS importer/python/*.py resources/examples/*.py packaging/licences/*
  tests/gpu_trial/*.py tests/importer/op_tables.py)
add_custom_command(OUTPUT "${bundle}"
  COMMAND "${Python3_EXECUTABLE}" "${PROJECT_SOURCE_DIR}/packaging/bundle.py" $<TARGET_FILE:portable_worker> "${bundle}"
  DEPENDS portable_worker packaging/bundle.py LICENSE ${bundled} VERBATIM)
add_custom_target(bundle DEPENDS "${bundle}")

# `--host` copies it from share/spanlight. A tree that was installed without it can still use a host's own Spanlight.
cmake_path(GET bundle FILENAME bundle_name)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/spanlight")
file(CREATE_LINK "../../bundle/${bundle_name}" "${PROJECT_BINARY_DIR}/share/spanlight/${bundle_name}" SYMBOLIC)
install(FILES "${bundle}" DESTINATION share/spanlight OPTIONAL)
