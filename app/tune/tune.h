// The fastest rules within an error.
#pragma once

#include "app/session/sessions.h"

namespace spanlight {

TuneReport answer_request(const TuneRequest& request, Sessions& sessions, const ProgressSink& progress);

}  // namespace spanlight
