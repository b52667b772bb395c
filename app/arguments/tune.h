// The command `spanlight tune`, as it was typed.
#pragma once

#include "core/ir/origins.h"
#include "core/protocol/tune.h"
#include "core/workspace/layer_notes.h"

namespace spanlight {

/// It never travels. Another machine gets only the request, since the workspace names this one's files.
struct TuneCommand {
  TuneRequest request;
  SpanNaming naming;
  bool json = false;
  std::string workspace_path;
  std::string torchao_path;
  /// Those of the workspace that is tuned, which the new one keeps.
  LayerNotes notes;
};

}  // namespace spanlight
