// Finds the files of inputs that `spanlight export` wrote beside a model.
#pragma once

#include "core/options/options.h"

namespace spanlight::ui {

/// With NAME.samples.npz, and for NAME.script.pt also NAME.inputs.npz. Options that say anything of the
/// inputs stay as they are. A file that is older than the model is another export's, and may not fit.
ModelOptions with_exported_inputs(ModelOptions options);

/// Whether a failure to open is about samples that only lay beside the model, and may be another export's.
bool blames_found_samples(const std::string& reason, const ModelOptions& options);

}  // namespace spanlight::ui
