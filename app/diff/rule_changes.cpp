#include "app/diff/rule_changes.h"

#include "app/backends/backends.h"
#include "core/lower/offload_report.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// What a layer computes in does not depend on its ranges, and finding those would take a run.
ValueRanges any_ranges(const Graph& /*graph*/, const std::vector<NodeId>& readers) {
  ValueRanges ranges;
  for (const NodeId reader : readers) ranges[reader] = {-1, 1};
  return ranges;
}

OffloadReport offloads_of(const ComparedModel& model) {
  const std::shared_ptr<const Graph> imported(model.conversion, model.graph());
  const Lowering lowering = lower({imported, model.source.info.origins, model.options, this_machine(),
                                   model.conversion->source_calls, any_ranges});
  return report_offloads(*imported, lowering.stages);
}

bool have_same_rules(const ModelOptions& a, const ModelOptions& b) {
  return a.device == b.device && a.placements == b.placements && a.offloads == b.offloads &&
         a.precisions == b.precisions;
}

std::string list_text(const std::set<std::string>& names) {
  return join({names.begin(), names.end()}, " and ");
}

}  // namespace

RuleComparer::RuleComparer(const ComparedModel& a, const ModelLayers& layers_a, const ComparedModel& b,
                           const ModelLayers& layers_b) {
  if (have_same_rules(a.options, b.options)) return;
  a_ = treatments_in(a, layers_a);
  b_ = treatments_in(b, layers_b);
}

RuleComparer::Treatments RuleComparer::treatments_in(const ComparedModel& model, const ModelLayers& layers) {
  const ScopeRules rules(layers.origins(), model.options);
  Treatments treatments(layers.size());
  for (const OffloadEntry& entry : offloads_of(model).entries) {
    if (entry.device.empty()) continue;
    auto& [precision, device, backend] =
        treatments[layers.layer_of(layers.origins()[entry.span].scope).value];
    const PrecisionRule* precision_rule = rules.precision(entry.span);
    const PlacementRule* placement = rules.placement(entry.span);
    const OffloadRule* offload = rules.offload(entry.span);
    precision.asked = to_string(precision_rule != nullptr ? precision_rule->precision : Precision::Saved);
    device.asked = to_string(placement != nullptr ? placement->device : model.options.device);
    backend.asked = to_string(offload != nullptr ? offload->backend : kNative);
    precision.got.insert(entry.precision);
    device.got.insert(entry.device);
    backend.got.insert(to_string(entry.backend));
  }
  return treatments;
}

std::string RuleComparer::compare(ScopeId layer_a, ScopeId layer_b) const {
  if (a_.empty()) return {};
  std::vector<std::string> changes;
  for (size_t kind = 0; kind < a_.front().size(); ++kind) {
    const Treatment& before = a_[layer_a.value][kind];
    const Treatment& after = b_[layer_b.value][kind];
    if (before.asked != after.asked && before.got != after.got && !before.got.empty() && !after.got.empty())
      changes.push_back(cat(list_text(before.got), " → ", list_text(after.got)));
  }
  return join(changes, ", ");
}

}  // namespace spanlight
