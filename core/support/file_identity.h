// Keeps an output from landing on a file that is in use, however the two paths are spelt.
#pragma once

#include <string>
#include <vector>

namespace spanlight {

struct NamedFile {
  /// What a message calls it: `the model`, `--csv`.
  std::string role;
  std::string path;
};

/// Throws where an output is one of the files `in_use`, or would replace another output. Devices and pipes
/// take any number of outputs, and so does an open file that is written through, such as /dev/stdout. An
/// output with an empty path is passed over.
void require_separate_outputs(const std::vector<NamedFile>& outputs, const std::vector<NamedFile>& in_use);

}  // namespace spanlight
