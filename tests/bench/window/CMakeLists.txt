spanlight_executable(window_bench PRECOMPILED none
  SOURCES window_bench.cpp
  LIBRARIES spanlight_allocator spanlight_ui spanlight_ui_logic Qt6::Widgets Qt6::Test)
add_dependencies(window_bench spanlight-worker)
# Optimised as the product is, unlike a test. The linker takes inline functions from the first object that has
# them, so an unoptimised driver would slow the window that it times.
get_target_property(options window_bench COMPILE_OPTIONS)
list(REMOVE_ITEM options -O0)
set_target_properties(window_bench PROPERTIES COMPILE_OPTIONS "${options}")
