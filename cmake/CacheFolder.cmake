# Sets SPANLIGHT_CACHE to the folder that all checkouts share, by the same rule as packaging/dev.

if(NOT SPANLIGHT_CACHE)
  if(NOT "$ENV{SPANLIGHT_CACHE}" STREQUAL "")
    set(SPANLIGHT_CACHE "$ENV{SPANLIGHT_CACHE}")
  elseif(NOT "$ENV{XDG_CACHE_HOME}" STREQUAL "")
    set(SPANLIGHT_CACHE "$ENV{XDG_CACHE_HOME}/spanlight")
  else()
    set(SPANLIGHT_CACHE "$ENV{HOME}/.cache/spanlight")
  endif()
endif()
set(SPANLIGHT_CACHE "${SPANLIGHT_CACHE}" CACHE PATH "Holds the environment and the caches")
