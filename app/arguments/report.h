// The command `spanlight report`, as it was typed.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/analysis/torch_record.h"
#include "core/ir/origins.h"
#include "core/options/options.h"
#include "core/workspace/layer_notes.h"

namespace spanlight {

/// What is measured for the page.
struct ReportStudies {
  ModelOptions model;
  /// What a diff compares it with or, without a diff, the reference of its accuracy.
  std::optional<ModelOptions> other;
  int threads = 0;
  double seconds = 1;
  bool profile = false;
  bool verify = false;
  bool accuracy = false;
  bool diff = false;
  bool runs_diff = false;
};

struct ReportCommand {
  ReportStudies request;
  SpanNaming naming;
  bool json = false;
  std::string output;
  /// `output` is another path on a host.
  std::string typed_output;
  std::string title;
  /// Empty for the last.
  std::string stage;
  /// A typed note must be on a layer that the model has. A saved one may outlast its layer.
  LayerNotes saved_notes;
  LayerNotes typed_notes;
  std::optional<TorchRecord> torch_record;
  /// The first view, as the workspace has it.
  std::optional<std::vector<std::string>> open_scopes;
  std::vector<std::string> selected_scopes;
};

}  // namespace spanlight
