// The edits of the rules that a finding can offer as its remedy.
#pragma once

#include <string>

#include "core/options/options.h"

namespace spanlight {

struct RuleEdit {
  /// What follows "Try": `w8`, `native`, `cpu:0`.
  std::string label;
  /// What to add to the command line: `--precision w8`.
  std::string flags;
  /// The profile's options with that change.
  ModelOptions options;
  /// What a run is estimated to save.
  double gain_ms = 0;
};

// Each takes the place of any rule of its kind for the same glob. The empty glob is the whole model.

/// The rules for other layers still win, since someone chose them for their accuracy.
RuleEdit edit_to_precision(ModelOptions options, const std::string& glob, Precision precision);
RuleEdit edit_to_native(ModelOptions options, const std::string& glob);
RuleEdit edit_to_device(ModelOptions options, const std::string& glob, const VirtualDevice& device);
RuleEdit edit_to_fuse(ModelOptions options);

}  // namespace spanlight
