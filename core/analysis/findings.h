// Says why a profiled run is slow, and what would gain most.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/rule_edits.h"
#include "core/runtime/profile.h"

namespace spanlight {

struct Finding {
  /// For scripts: `placement`, `library`, `fallback`, `unfused`, `layout`, `copy`, `tasks`, `latency`,
  /// `weights`, `arithmetic` or `op`.
  std::string kind;
  /// `Bound by reading weights`
  std::string title;
  /// A sentence with the figures.
  std::string cause;
  /// The role that has most of its time, as `layers.*.mlp`.
  std::string place;
  /// What its kernels and copies take.
  double time_ms = 0;
  /// That of its best edit. Without one, what better kernels could save. Either is an estimate.
  double gain_ms = 0;
  /// Among the profile's.
  std::vector<size_t> kernels;
  std::vector<SpanId> spans;
  /// The one that changes the answer least comes first.
  std::vector<RuleEdit> edits;
};

/// A few, by falling gain. No kernel is in two. `profile` has its floors, and was made with `options`.
std::vector<Finding> find_causes(const Origins& origins, const RunReport& profile,
                                 const ModelOptions& options);

}  // namespace spanlight
