// Runs a source graph in LibTorch.
#pragma once

#include <memory>

#include "app/reference/reference.h"

namespace spanlight {

/// `model` has a body, and must outlive the result.
std::unique_ptr<Reference> start_reference(const SourceModel& model, ReferenceOptions options);

}  // namespace spanlight
