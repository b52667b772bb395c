// Finds the spans that a request to extract names.
#pragma once

#include <string>
#include <vector>

#include "core/protocol/extract.h"

namespace spanlight {

struct ChosenSpans {
  /// By span.
  std::vector<bool> is_chosen;
  /// Those that the request names.
  std::vector<ScopeId> scopes;
};

/// A layer comes with all that it calls, even a module that belongs to another. Throws where a name or the
/// call does not exist.
ChosenSpans choose_spans(const Origins& origins, const ExtractRequest& request);

}  // namespace spanlight
