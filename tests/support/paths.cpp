#include "tests/support/paths.h"

namespace spanlight::test {

std::string source_dir() { return SPANLIGHT_SOURCE_DIR; }

std::string bin_dir() { return SPANLIGHT_BUILD_DIR "/bin"; }

std::string fixture_dir(const std::string& stem) { return SPANLIGHT_BUILD_DIR "/fixtures/" + stem; }

std::string python_path() { return SPANLIGHT_PYTHON; }

}  // namespace spanlight::test
