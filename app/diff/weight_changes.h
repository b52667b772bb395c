// Pairs the weights of two layers, and measures how far each pair lies apart.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "app/diff/model_layers.h"
#include "core/protocol/diff.h"
#include "core/runtime/program.h"

namespace spanlight {

class WeightComparer {
 public:
  /// Where both come from one file, nothing is read.
  WeightComparer(const ModelLayers& a, const ModelLayers& b, bool is_one_file, ProgressSink progress);

  /// Only the weights that differ.
  std::vector<WeightChange> compare(ScopeId layer_a, ScopeId layer_b);
  /// The pairs so far that one of the files has no values for.
  int64_t uncompared() const { return uncompared_; }

 private:
  /// Absent where they are the same.
  std::optional<WeightChange> compare(const LayerWeight& a, ScopeId layer_a, const LayerWeight& b,
                                      ScopeId layer_b);

  const ModelLayers& a_;
  const ModelLayers& b_;
  bool is_one_file_;
  ProgressSink progress_;
  int64_t total_bytes_ = 0;
  int64_t done_bytes_ = 0;
  int64_t uncompared_ = 0;
};

/// `0.42%`, `3.1e-05%`, `250%`
std::string change_size_text(double share);

}  // namespace spanlight
