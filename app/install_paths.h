// Finds Spanlight's own files, relative to the running executable.
#pragma once

#include <string>

namespace spanlight {

/// `relative` within the tree that holds `bin`, `lib` and `share`.
std::string installed_path(const std::string& relative);

/// The compiler's executable.
std::string worker_path();

/// The archive that is copied to a host without Spanlight. It is missing until the bundle has been built.
std::string portable_worker_path();

}  // namespace spanlight
