spanlight_library(dnnl_patterns SOURCES patterns.cpp PUBLIC spanlight_core)
target_link_libraries(spanlight_backends INTERFACE spanlight_dnnl_patterns)

spanlight_library(dnnl MODULE PRECOMPILED none SOURCES device.cpp primitive.cpp PRIVATE spanlight_core deps::dnnl)
target_compile_options(spanlight_dnnl PRIVATE -fopenmp)
set_property(GLOBAL APPEND PROPERTY SPANLIGHT_BACKEND_MODULES spanlight_dnnl)
