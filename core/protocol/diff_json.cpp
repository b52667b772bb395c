// The JSON form of a diff's request and answer.
#include "core/protocol/diff.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"

namespace spanlight {

NLOHMANN_JSON_SERIALIZE_ENUM(LayerChange, {{LayerChange::Added, "added"},
                                           {LayerChange::Removed, "removed"},
                                           {LayerChange::Ops, "ops"},
                                           {LayerChange::Weights, "weights"},
                                           {LayerChange::Renamed, "renamed"}})

std::string to_string(LayerChange change) { return Json(change).get<std::string>(); }

SPANLIGHT_JSON_FIELDS(Change, name, before, after, noise, is_before_estimate, is_after_estimate)
SPANLIGHT_JSON_FIELDS(WeightChange, name_a, name_b, type_a, type_b, error, max_abs, changed_elements, text)
SPANLIGHT_JSON_FIELDS(LayerSide, scope, path, class_name)
SPANLIGHT_JSON_FIELDS(DiffLayer, a, b, parent, changes, detail, weights, is_renumbered, error, time)
SPANLIGHT_JSON_FIELDS(DiffRun, first_parting, error, time, is_steady)
SPANLIGHT_JSON_FIELDS(DiffModel, info, graph)
SPANLIGHT_JSON_FIELDS(DiffReport, are_same, have_nothing_in_common, summary, notes, layers, run_refusal, run,
                      models)
SPANLIGHT_JSON_FIELDS(DiffRequest, model, other, threads, run, seconds, gives_models)

}  // namespace spanlight
