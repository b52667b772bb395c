// Which backend and device each imported op ended on, and why.
#pragma once

#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct OffloadEntry {
  /// In the `imported` stage, with its label and its home.
  NodeId node;
  std::string op;
  SpanId span;
  Backend backend = kNative;
  /// Empty where the op was removed or folded, and so runs nowhere.
  std::string device;
  /// `dnnl.conv2d_bias_relu`; empty where no pattern took it.
  std::string pattern;
  /// Why it is there, why it was refused, or why it is gone.
  std::string reason;
  /// As `precision_of` gives it; empty where the op runs nowhere.
  std::string precision;
};

/// One entry for each imported node but the inputs and constants.
struct OffloadReport {
  std::vector<OffloadEntry> entries;
};

}  // namespace spanlight
