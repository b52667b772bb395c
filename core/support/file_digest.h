// A short text that tells files apart by their content, however they were copied or renamed.
#pragma once

#include <string>

namespace spanlight {

/// Of the file's size and its last megabyte, where a zip archive, as every model is, has the checksums of all
/// its members. Empty where the file cannot be read.
std::string file_digest(const std::string& path);

}  // namespace spanlight
