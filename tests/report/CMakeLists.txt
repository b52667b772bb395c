# These run in the Python of packaging/web.yml, which has the browser.
spanlight_fixture(report_models.py "" fixture)
add_custom_target(report_test ALL)
add_dependencies(report_test ${fixture} bundle spanlight-worker)
add_test(NAME report COMMAND "${SPANLIGHT_CACHE}/web-env/bin/python" -m unittest discover --pattern "*_test.py"
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(report PROPERTIES ENVIRONMENT "${SPANLIGHT_TEST_VARIABLES}" TIMEOUT 900)
