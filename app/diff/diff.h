// What differs between two models.
#pragma once

#include "app/session/sessions.h"

namespace spanlight {

DiffReport answer_request(const DiffRequest& request, Sessions& sessions, const ProgressSink& progress);

}  // namespace spanlight
