#include "core/protocol/reports_json.h"

#include <charconv>

#include "core/protocol/fields.h"

namespace spanlight {

NLOHMANN_JSON_SERIALIZE_ENUM(DroppedNode::Cause, {{DroppedNode::Cause::Rewritten, "rewritten"},
                                                  {DroppedNode::Cause::Merged, "merged"},
                                                  {DroppedNode::Cause::Folded, "folded"},
                                                  {DroppedNode::Cause::Identity, "identity"},
                                                  {DroppedNode::Cause::Dead, "dead"}})
NLOHMANN_JSON_SERIALIZE_ENUM(PassRecord::State, {{PassRecord::State::Ran, "ran"},
                                                 {PassRecord::State::Disabled, "disabled"},
                                                 {PassRecord::State::AboveLevel, "above_level"},
                                                 {PassRecord::State::NotNeeded, "not_needed"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Verdict, {{Verdict::Matches, "matches"},
                                       {Verdict::Diverges, "diverges"},
                                       {Verdict::NotComparable, "not_comparable"},
                                       {Verdict::NoCounterpart, "no_counterpart"}})

SPANLIGHT_JSON_FIELDS(DroppedNode, node, op, spans, cause, heir, heir_op, heir_home)
SPANLIGHT_JSON_FIELDS(PassRecord, name, description, level, can_be_disabled, state, stage_before,
                      milliseconds, nodes_before, nodes_after, added, changed, dropped)
SPANLIGHT_JSON_FIELDS(PassReport, passes)
SPANLIGHT_JSON_FIELDS(CodeForm, name, title, extension)
SPANLIGHT_JSON_FIELDS(CodeText, form, text)
SPANLIGHT_JSON_FIELDS(KernelCode, kernel, device, backend, target, is_target_assumed, forms)
SPANLIGHT_JSON_FIELDS(Comparison, name, nodes, spans, device, backend, type, verdict, error, tolerance,
                      max_absolute_error, mismatches, nans, reference_nans, infinities, reference_infinities,
                      detail)
SPANLIGHT_JSON_FIELDS(VerifyReport, passed, summary, first_divergence, first_nan, first_infinity,
                      made_up_inputs, notes, outputs, kernels)
SPANLIGHT_JSON_FIELDS(SliceWindow, start, row_axis, column_axis, rows, columns)

// JSON has no NaN or infinity, so the values travel as their texts.
void to_json(Json& json, const TensorSlice& slice) {
  json["window"] = slice.window;
  json["texts"] = slice.texts;
}

void from_json(const Json& json, TensorSlice& slice) {
  json.at("window").get_to(slice.window);
  json.at("texts").get_to(slice.texts);
  for (const std::string& text : slice.texts)
    std::from_chars(text.data(), text.data() + text.size(), slice.values.emplace_back());
}

SPANLIGHT_JSON_FIELDS(TensorReport, name, type, minimum, maximum, mean, deviation, nans, infinities, zeros,
                      histogram, slice, notes)

}  // namespace spanlight
