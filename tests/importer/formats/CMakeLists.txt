spanlight_library(test_listing SOURCES listing.cpp PUBLIC spanlight_formats)
