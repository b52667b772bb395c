// Searches for the fastest rules within an error, by measuring a session's model.
#pragma once

#include <functional>

#include "app/session/session.h"

namespace spanlight {

/// Is told of each step. Where a step has changed the report, that comes along as the partial answer. It may
/// throw to end the search.
using TuneProgress = std::function<void(const Progress&)>;

/// Throws where no rules are within the error.
TuneReport tune(const TuneRequest& request, Session& session, const TuneProgress& progress);

}  // namespace spanlight
