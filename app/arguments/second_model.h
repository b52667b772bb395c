// The model that a command compares its own with.
#pragma once

#include <string>

#include "app/arguments/subcommand.h"

namespace spanlight {

/// The file or workspace at `path` with the typed options on top, for the machine that `first` runs on.
/// Throws where a workspace cannot be read, or the results would be printed into one of its files.
ModelOptions second_model(const TypedModel& first, const std::string& path);
/// Likewise for the reference of an accuracy. The typed rules are what is being judged, so it has only those
/// of its own workspace.
ModelOptions reference_model(const TypedModel& model, const std::string& path);

}  // namespace spanlight
