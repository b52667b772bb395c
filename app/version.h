// Says which Spanlight this is.
#pragma once

#include <string>

namespace spanlight {

/// `0.1.0`
std::string version_number();
/// `0.1.0 protocol 5`. Two workers that have the same can stand in for each other.
std::string worker_identity();
/// Spanlight's version on the first line, and then those of the libraries that it was built with.
std::string version_text();

}  // namespace spanlight
