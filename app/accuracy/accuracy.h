// What the rules and dtypes of a model cost in accuracy.
#pragma once

#include "app/session/sessions.h"

namespace spanlight {

AccuracyReport answer_request(const AccuracyRequest& request, Sessions& sessions,
                              const ProgressSink& progress);

}  // namespace spanlight
