// Writes the report: one HTML page that shows a model with no server and no network.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/protocol/accuracy.h"
#include "core/protocol/diff.h"
#include "core/workspace/workspace.h"
#include "ui/logic/colouring.h"

namespace spanlight::ui {

/// All that a page is made of. It owns its parts, so that another thread may write the page.
struct ReportSources {
  /// Empty for the name of the model's file.
  std::string title;
  ModelOptions options;
  /// The files that the results speak of, beyond those of `options`. A diff's other model is the first.
  std::vector<NamedFile> other_files;
  SpanNaming naming;
  PlacementHues hues;
  std::shared_ptr<const ModelInfo> model;
  /// Null for a file that holds no graph.
  std::shared_ptr<const StageIndex> stage;
  LayerNotes notes;

  // The first view. Each is the page's own choice where it is absent.
  std::optional<std::vector<std::string>> open_scopes;
  std::optional<ColourBy> colour_by;
  NamedSelection selection;

  // The results, all of the model under `options`. A diff has its `models`.
  std::optional<RunReport> profile;
  /// They give the profile's devices their names.
  std::vector<DeviceStatus> devices;
  std::optional<TorchTimes> torch;
  std::optional<VerifyReport> verification;
  std::shared_ptr<const AccuracyReport> accuracy;
  std::shared_ptr<const DiffReport> diff;
};

/// It lays out with Graphviz, and so belongs on the thread that does all layouts.
std::string report_page(const ReportSources& sources);

}  // namespace spanlight::ui
