// The request for some layers alone, as a folder that runs in plain PyTorch, and its answer.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/options/options.h"

namespace spanlight {

struct ExtractReport {
  /// What was taken, in a few words: `layer1.0 (BasicBlock)`.
  std::string title;
  /// The calls of PyTorch ops that the code makes.
  int64_t ops = 0;
  /// Under their names in the code.
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  int64_t weight_bytes = 0;
  /// What `spanlight verify` needs to compile the folder's model as the layer was: `--precision float16`.
  std::string flags;
  /// Where the code is not quite the model's, as when it holds one branch of two.
  std::vector<std::string> notes;
};

struct ExtractRequest {
  using Answer = ExtractReport;
  static constexpr const char* kName = "extract";
  ModelOptions model;
  /// Paths or globs of scopes, or names of ops. All that they and `spans` cover is taken together.
  std::vector<std::string> scopes;
  /// Which call of each of those scopes, from 1. 0 takes them all.
  int call = 0;
  std::vector<SpanId> spans;
  std::string folder;
  int threads = 0;
};

}  // namespace spanlight
