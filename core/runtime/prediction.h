// What a run's outputs mean, where the model's file names their labels or tokens.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace spanlight {

/// A label or a token.
struct NamedScore {
  /// On the output's last axis.
  int64_t index = 0;
  std::string name;
  /// The output's own element, and that after a softmax, or a sigmoid where labels do not exclude each other.
  double score = 0;
  double probability = 0;
  /// Among the rows of the output, where each of several has its own best: a token, or a detector's query.
  int64_t row = 0;
};

/// Of the first item of the batch.
struct Prediction {
  /// The output's name.
  std::string output;
  /// `labels`, `next_token`, `labels_by_row` or `transcript`.
  std::string kind;
  /// The likeliest first. Empty for a transcript, and where `text` says why.
  std::vector<NamedScore> top;
  /// The transcript, or why nothing is likeliest, as when the scores are NaN.
  std::string text;
  /// Whether the values of some input came from no real data.
  bool has_made_up_inputs = false;
};

}  // namespace spanlight
