// The source graph as LibTorch computes it, op by op, with no part of the importer or the compiler involved.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "importer/source_graph.h"

namespace spanlight {

/// Row-major.
struct ReferenceValue {
  Tensor tensor;
  /// The same with every float computed in float64, where the options ask for that.
  std::optional<Tensor> in_float64;
};

/// A watched value, just after its op has run.
struct WatchedValue {
  std::string name;
  ReferenceValue value;
  /// Whether its op is in a loop, and so may give it again.
  bool is_in_loop = false;
  /// Whether the op might just as well have given this tensor, as a sort may with equal keys.
  std::function<bool(const Tensor&)> is_equally_valid;
};

/// It may return a tensor, which all later ops then read in place of LibTorch's own.
using Watcher = std::function<std::optional<Tensor>(const WatchedValue&)>;

struct ReferenceOptions {
  std::vector<Tensor> inputs;
  bool treat_as_eval = false;
  /// Runs each op a second time, in float64.
  bool in_float64_too = false;
  /// Names of source values.
  std::unordered_set<std::string> watched;
  Watcher watcher;
  /// Whether the watcher may hand over values in a lower precision. A view then takes its own apart from its
  /// base.
  bool is_handed_rounded_values = false;
  /// Hears of the first op that makes infinities out of finite numbers, and of how many.
  std::function<void(SpanId, int64_t)> on_overflow;
};

/// It runs only as far as it is asked to and frees what nothing reads any more, so a caller that keeps pace
/// with it needs little memory. Both methods throw where LibTorch cannot get that far, and name the layer.
class Reference {
 public:
  virtual ~Reference() = default;
  /// Runs on until the last watched value, but stops before an op, or a whole loop or branch, that would give
  /// one for which the caller is not ready.
  virtual void advance(const std::function<bool(const std::string& name)>& is_ready) = 0;
  /// Runs to the end, and gives the tensors among the model's results, flattened.
  virtual std::vector<ReferenceValue> outputs() = 0;
};

}  // namespace spanlight
