// Reads the names of a model's labels or tokens, which `spanlight export` records beside the program.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace spanlight {

/// The fields are those of `OutputNames` in importer/python/spanlight_export/preprocessors.py.
struct OutputNames {
  /// Each counts among the model's tensors.
  int64_t output = 0;
  std::optional<int64_t> tokens_input;
  std::optional<int64_t> mask_input;
  std::string kind;
  std::vector<std::string> names;
  bool sigmoid = false;
  std::vector<int64_t> silent;
  std::vector<int64_t> ends;
  bool merges_repeats = false;
  std::optional<int64_t> mask_token;
};

/// Absent where the file has no such record, or one that cannot be read: a run holds without it.
std::optional<OutputNames> read_output_names(const std::string& path);

}  // namespace spanlight
