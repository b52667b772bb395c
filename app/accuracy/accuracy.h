// What the rules and dtypes of a model cost in accuracy, layer by layer and at its outputs.
#pragma once

#include "app/session/sessions.h"

namespace spanlight {

/// `other` is the session of `request.other`, and null without that. It may be `session` itself. The other
/// model runs on the host, under its own precision rules. Throws where the two cannot be compared.
AccuracyReport measure_accuracy(Session& session, Session* other, const AccuracyRequest& request,
                                const ProgressSink& progress);

AccuracyReport answer_request(const AccuracyRequest& request, Sessions& sessions,
                              const ProgressSink& progress);

}  // namespace spanlight
