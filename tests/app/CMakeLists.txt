spanlight_glob(sources *.cpp)
spanlight_glob(fixtures *.py)
file(GLOB export_helper CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/importer/python/spanlight_export/*.py")
# Only this one reads the export helper.
spanlight_fixture(state_models.py "${export_helper}" unused)
spanlight_test(app
  SOURCES ${sources}
  LIBRARIES spanlight_remote spanlight_studies spanlight_ssh_server spanlight_test_ir deps::json
  FIXTURES ${fixtures} ../ui/window_models.py
  DEPENDS bundle spanlight spanlight_cuda_stand_in spanlight_ssh_account)
