// Loads the modules that hold heavy libraries, so that a model which needs none pays for none.
#pragma once

#include <string>

namespace spanlight {

/// Loads `libspanlight_NAME.so` for good, and gives its one entry point, `spanlight_NAME_module`. Throws
/// where it cannot, and says that the model needs `library`.
void* load_module(const std::string& name, const std::string& library);

}  // namespace spanlight
