// The request to time a model in the user's PyTorch, and the file that keeps its answer.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/torch_record.h"
#include "core/options/options.h"

namespace spanlight {

struct RecordRequest {
  using Answer = TorchRecord;
  static constexpr const char* kName = "record";
  /// PyTorch gets its inputs and its default device. Its path may be empty where there is a `spec`.
  ModelOptions model;
  /// What to build in place of that file, with more words for the export helper, as in ExportRequest.
  std::string spec;
  std::vector<std::string> arguments;
  /// Empty for the Python beside the worker.
  std::string python;
  bool compile = false;
  /// As in RunRequest.
  int threads = 0;
  double seconds = 1;
  /// Where the asker will write the answer. The helper refuses a file that the `spec`'s code reads.
  std::string output;
};

/// Whether a word names a model to build, as `hf:NAME` and `net.py:build` do.
bool is_spec(std::string_view word);

std::string record_file_text(const TorchRecord& record);
/// Both throw on what is no record, with `path` as its name.
TorchRecord parse_record(std::string_view text, const std::string& path);
TorchRecord read_record(const std::string& path);

}  // namespace spanlight
