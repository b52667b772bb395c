// The owners of all the window's state, each after those that it builds on.
#pragma once

#include <utility>

#include "ui/state/appearance.h"
#include "ui/state/device_catalog.h"
#include "ui/state/feedback.h"
#include "ui/state/footprint.h"
#include "ui/state/jobs.h"
#include "ui/state/model_diff.h"
#include "ui/state/notes.h"
#include "ui/state/open_model.h"
#include "ui/state/results.h"
#include "ui/state/rule_editor.h"
#include "ui/state/shared_selection.h"
#include "ui/state/tuning.h"

namespace spanlight::ui {

/// Only the classes that put the window together take all of it. A view takes the owners that it uses, as
/// const where it only reads them, and views never talk to one another.
struct Document {
  Document(TransportFactory make_transport, SpanNaming naming)
      : jobs(std::move(make_transport), feedback), appearance(model, results, jobs, naming) {}

  Feedback feedback;
  Jobs jobs;
  DeviceCatalog catalog{jobs};
  OpenModel model{jobs, feedback};
  Footprint footprint{model};
  RuleEditor rules{model};
  Results results{model, jobs};
  Tuning tuning{model, jobs, rules};
  SharedSelection selection{model};
  Notes notes;
  Appearance appearance;
  ModelDiff diff{model, jobs, results, selection, appearance, feedback};
};

}  // namespace spanlight::ui
