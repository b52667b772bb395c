#include "ui/logic/details.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/analysis/torch_record.h"
#include "core/ops/op.h"
#include "core/ops/precisions.h"
#include "core/protocol/reports.h"
#include "core/support/text.h"
#include "ui/logic/charts/profile_text.h"
#include "ui/logic/deviation.h"
#include "ui/logic/graph/constant_names.h"
#include "ui/logic/precisions.h"
#include "ui/logic/repeats.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

/// The panel is for reading. The IR text has everything.
constexpr size_t kLongestList = 40;
constexpr size_t kFewestGroupedPorts = 3;

/// Lists `items` through `add`, and counts those past the limit.
template <typename Items, typename Add>
Section list(std::string heading, const Items& items, const Add& add) {
  Section section{std::move(heading)};
  for (size_t index = 0; index < std::min(items.size(), kLongestList); ++index)
    add(items[index], section.facts);
  if (items.size() > kLongestList) {
    section.facts.push_back({.text = cat("and ", items.size() - kLongestList, " more"), .tone = Tone::Quiet});
  }
  return section;
}

std::string type_text(const Result& result) {
  if (shape_text(result.type, result.labels).empty()) return "not known";
  std::string text = to_string(result.type);
  for (size_t axis = 0; axis < result.labels.size(); ++axis) {
    if (!result.labels[axis].empty()) text += cat("\naxis ", axis, " is ", result.labels[axis]);
  }
  return text;
}

Fact time_fact(const DetailSources& known, std::string label, double milliseconds, bool is_estimate) {
  return {std::move(label),
          cat(time_text(milliseconds, is_estimate), " · ", share_text(milliseconds, known.timings->total()),
              known.timings_outdated ? " (outdated)" : ""),
          Tone::Plain, std::nullopt, is_estimate ? kSharingRule : ""};
}

void add_kernel_facts(const DetailSources& known, const KernelProfile& kernel, std::vector<Fact>& facts) {
  if (kernel.nodes.size() > 1) facts.push_back(time_fact(known, "Takes", kernel.median_ms, false));
  if (kernel.bound != Bound::Unknown) facts.push_back({"Floor", floor_text(kernel)});
  const std::string arithmetic = kernel.flops > 0 ? " · " + quantity_text(flops_rate(kernel), "FLOP/s") : "";
  facts.push_back({"Rate", quantity_text(bytes_rate(kernel), "B/s") + arithmetic});
}

Section origins_section(const DetailSources& known, const std::vector<SpanId>& spans) {
  const Origins& origins = known.model.origins;
  return list("Comes from", spans, [&](SpanId id, std::vector<Fact>& facts) {
    const Span& span = origins[id];
    const Scope& scope = origins[span.scope];
    const std::string name = origins.name(id, known.naming);
    const bool is_one_of_several = scope.calls.size() > 1 && origins[span.call].scope == span.scope;
    facts.push_back({.text = is_one_of_several ? cat(name, ", call ", origins[span.call].index + 1) : name,
                     .link = is_one_of_several ? Selection::of(span.call) : Selection::of(span.scope),
                     .tooltip = scope.class_name});
    std::string where = known.naming.by_op ? scope.path : span.source;
    if (where == name) where.clear();
    if (!span.line.file.empty()) {
      where += cat(where.empty() ? "" : " · ", base_name(span.line.file), ':', span.line.line);
    }
    if (!where.empty()) facts.push_back({.text = where, .tone = Tone::Quiet, .tooltip = span.line.file});
    if (!span.line.code.empty()) facts.push_back({.text = span.line.code, .tone = Tone::Code});
  });
}

Section accuracy_section(const DetailSources& known, const Comparison* comparison, const char* kernel_label) {
  if (comparison == nullptr) return {};
  Section section{known.verification_outdated ? "Against LibTorch (outdated)" : "Against LibTorch"};
  std::vector<Fact>& facts = section.facts;
  const std::string badge = badge_text(comparison);
  facts.push_back({"Result", badge.empty() ? "not checked" : badge});
  facts.push_back({kernel_label, comparison->name, Tone::Plain, Selection{.spans = comparison->spans}});
  if (comparison->verdict == Verdict::Matches || comparison->verdict == Verdict::Diverges) {
    facts.push_back({"Tolerance", error_text(comparison->tolerance)});
    facts.push_back({"Absolute", "up to " + error_text(comparison->max_absolute_error)});
  }
  if (!comparison->detail.empty()) facts.push_back({.text = comparison->detail, .tone = Tone::Quiet});
  return section;
}

Section accuracy_section(const DetailSources& known, const Coverage& coverage) {
  if (known.verification == nullptr) return {};
  return accuracy_section(known, worst_comparison(*known.verification, coverage), "Worst");
}

Section readers_section(const DetailSources& known, const StageIndex& stage, const StageIndex::Entry& entry) {
  std::vector<uint32_t> readers(stage.readers(entry).begin(), stage.readers(entry).end());
  readers.erase(std::ranges::unique(readers).begin(), readers.end());
  return list("Read by", readers, [&](uint32_t position, std::vector<Fact>& facts) {
    const Node& reader = *stage.entries()[position].node;
    facts.push_back({cat('%', reader.id), node_title(reader), Tone::Plain, Selection::of(stage, reader),
                     known.model.origins.name(reader.home(), known.naming)});
  });
}

Section values_section(const StageIndex& stage, const StageIndex::Entry& entry) {
  Section section = list("Values", entry.node->inputs, [&](Value input, std::vector<Fact>& facts) {
    const Node& producer = entry.graph->producer(input);
    facts.push_back({.label = facts.empty() ? "In" : " ",
                     .text = type_text(producer.results.at(input.index)),
                     .link = Selection::of(stage, producer),
                     .tooltip = cat('%', producer.id, ' ', node_title(producer))});
  });
  for (const Result& result : entry.node->results) {
    section.facts.push_back({&result == entry.node->results.data() ? "Out" : " ", type_text(result)});
  }
  if (entry.node->is("device_copy") && entry.node->type().is_static()) {
    section.facts.push_back({"Copies", quantity_text(static_cast<double>(entry.node->type().bytes()), "B")});
  }
  if (const int64_t work = flops(*entry.graph, *entry.node); work > 0) {
    section.facts.push_back({"Work", quantity_text(static_cast<double>(work), "FLOP")});
  }
  return section;
}

Section placement_section(const DetailSources& known, const StageIndex& stage,
                          const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  Section section{"Runs"};
  std::vector<Fact>& facts = section.facts;
  if (!stage.is_source()) {
    facts.push_back({"On", cat(node.device, " · ", node.backend)});
    if (!node.device.memory_scope.empty()) facts.push_back({"Memory", node.device.memory_scope});
    if (node.offload)
      facts.push_back({"Pattern", cat(node.offload->pattern, ", in region ", node.offload->region)});
    if (const std::string conversion = conversion_text(entry); !conversion.empty()) {
      facts.push_back({"Converts", conversion});
    } else if (entry.is_op) {
      facts.push_back({"Precision", precision_of(*entry.graph, node)});
    }
    if (!node.reason.empty()) facts.push_back({"Why", node.reason});
  }
  if (known.timings != nullptr) {
    if (const auto time = known.timings->of(stage, entry))
      facts.push_back(time_fact(known, "Time", *time, known.timings->is_estimate(stage, entry)));
  }
  if (entry.group == nullptr) return section;
  facts.push_back({"Kernel", entry.group->name});
  if (!entry.group->reason.empty()) facts.push_back({"Ends", entry.group->reason});
  const KernelProfile* kernel = known.timings != nullptr ? known.timings->kernel(*entry.group) : nullptr;
  if (kernel != nullptr) add_kernel_facts(known, *kernel, facts);
  return section;
}

/// Constants that were folded from one weight are told apart as on their cards.
std::string distinct_title(const Origins& origins, const StageIndex& stage, const Node& node) {
  std::string title = node_title(node);
  if (node.attributes.find("folded") == nullptr || node.attributes.find("name") == nullptr) return title;
  std::string name = ConstantNames(origins, stage).of(node);
  return title.ends_with(name) ? title : name;
}

Details describe_node(const DetailSources& known, const StageIndex& stage, const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  const Comparison* comparison =
      known.verification != nullptr ? comparison_of(*known.verification, entry) : nullptr;
  Section attributes{"Attributes"};
  for (const auto& [name, value] : node.attributes) {
    attributes.facts.push_back({.text = cat(name, " = ", value)});
  }
  return {distinct_title(known.model.origins, stage, node),
          stage.is_source() ? "in the source graph" : cat('%', node.id, " · ", node.op->op_class),
          {accuracy_section(known, comparison, "Kernel"), origins_section(known, node.spans),
           placement_section(known, stage, entry), values_section(stage, entry), attributes,
           readers_section(known, stage, entry)}};
}

Section ops_section(const DetailSources& known, const Coverage& coverage) {
  if (known.stage == nullptr) return {};
  const std::vector<const StageIndex::Entry*> entries = coverage.entries_in(*known.stage);
  std::vector<const Node*> ops;
  ops.reserve(entries.size());
  for (const StageIndex::Entry* entry : entries) {
    if (entry->is_op) ops.push_back(entry->node);
  }
  Section section =
      list("Ops in " + known.stage->name(), ops, [&](const Node* node, std::vector<Fact>& facts) {
        const std::string shape =
            node->results.empty() ? "" : shape_text(node->type(), node->results.front().labels);
        facts.push_back({cat('%', node->id), cat(node->label(), "  ", shape), Tone::Plain,
                         Selection::of(*known.stage, *node)});
      });
  if (ops.empty())
    section.facts.push_back({.text = "No op of this stage comes from here.", .tone = Tone::Quiet});
  return section;
}

Section parameters_section(const DetailSources& known, ScopeId scope) {
  std::vector<const Parameter*> parameters;
  for (std::vector<ScopeId> pending{scope}; !pending.empty();) {
    const Scope& next = known.model.origins[pending.back()];
    pending.pop_back();
    for (const Parameter& parameter : next.parameters) parameters.push_back(&parameter);
    pending.insert(pending.end(), next.children.rbegin(), next.children.rend());
  }
  const auto& tied_to = known.statistics.tied_to;
  return list("Parameters", parameters, [&](const Parameter* parameter, std::vector<Fact>& facts) {
    std::string type = to_string(parameter->type);
    if (parameter->is_buffer) type += " · buffer";
    if (const auto tie = tied_to.find(parameter->name); tie != tied_to.end())
      type += " · tied to " + tie->second;
    facts.push_back({.text = parameter->name});
    facts.push_back({.text = type, .tone = Tone::Quiet});
  });
}

Section summary_section(const DetailSources& known, ScopeId scope, std::optional<CallId> call) {
  const Tally& tally = call ? known.statistics.by_call[call->value] : known.statistics.by_scope[scope.value];
  Section section{"Summary"};
  std::vector<Fact>& facts = section.facts;
  if (known.timings != nullptr) {
    const Timings& times = *known.timings;
    facts.push_back(
        call ? time_fact(known, "Time", times.by_call[call->value], times.estimates.by_call[call->value])
             : time_fact(known, "Time", times.by_scope[scope.value], times.estimates.by_scope[scope.value]));
  }
  if (const TorchTimes* torch = known.torch) {
    const double time = call ? torch->by_call[call->value] : torch->by_scope[scope.value];
    if (time > 0) {
      facts.push_back({.label = "PyTorch",
                       .text = cat(time_text(time, torch->is_estimate[scope.value]), " · ",
                                   share_text(time, torch->by_scope.front())),
                       .tooltip = record_title(torch->record)});
    }
  }
  facts.push_back({"Parameters", count_text(known.statistics.parameters[scope.value])});
  if (tally.flops > 0) facts.push_back({"Work", quantity_text(static_cast<double>(tally.flops), "FLOP")});
  if (known.stage != nullptr) facts.push_back({"Ops", cat(tally.ops)});
  if (!tally.places.empty()) facts.push_back({"On", placement_text(tally)});
  if (!tally.products.empty()) facts.push_back({"Precision", precision_shares_text(tally)});
  return section;
}

Section time_section(const DetailSources& known, const Coverage& coverage) {
  if (known.timings == nullptr) return {};
  double time = 0;
  for (const SpanId span : coverage.spans()) time += known.timings->by_span.at(span.value);
  return {"Summary", {time_fact(known, "Time", time, known.timings->is_estimate(coverage.spans()))}};
}

Details describe_layer(const DetailSources& known, const Coverage& coverage, ScopeId id,
                       std::optional<CallId> call) {
  const Origins& origins = known.model.origins;
  const Scope& scope = origins[id];
  std::vector<std::string> subtitle;
  if (!scope.class_name.empty()) subtitle.push_back(scope.class_name);
  if (scope.calls.size() > 1) {
    subtitle.push_back(call ? cat("call ", origins[*call].index + 1, " of ", scope.calls.size())
                            : cat("called ", scope.calls.size(), " times"));
  }
  return {scope_title(scope),
          join(subtitle, " · "),
          {summary_section(known, id, call), accuracy_section(known, coverage), ops_section(known, coverage),
           parameters_section(known, id)}};
}

/// Ports of one type whose names differ only in their numbers are listed once: `past.*.key ×30`.
Section ports_section(std::string heading, const std::vector<Port>& ports) {
  using Row = std::pair<std::string, std::string>;
  const auto likeness = [](const Port& port) {
    return Row(with_numbers_starred(port.name),
               port.type ? type_text({.type = *port.type, .labels = port.labels}) : "shape not known");
  };
  std::map<Row, size_t> counts;
  for (const Port& port : ports) ++counts[likeness(port)];
  std::vector<Row> rows;
  for (const Port& port : ports) {
    const Row alike = likeness(port);
    size_t& count = counts[alike];
    if (count >= kFewestGroupedPorts) {
      rows.emplace_back(cat(alike.first, " ×", std::exchange(count, 0)), alike.second);
    } else if (count > 0) {
      rows.emplace_back(port.name, alike.second);
    }
  }
  return list(std::move(heading), rows, [](const Row& row, std::vector<Fact>& facts) {
    facts.push_back({.text = row.first});
    facts.push_back({.text = row.second, .tone = Tone::Quiet});
  });
}

Details describe_model(const DetailSources& known) {
  const ModelInfo& model = known.model;
  Section file{"File", {{"Format", model.format}}};
  if (!model.saved_device.empty()) file.facts.push_back({"Saved on", model.saved_device});
  if (model.programs.size() > 1) file.facts.push_back({"Program", model.program});
  return {known.file_name,
          model.origins[kRootScope].class_name,
          {file, summary_section(known, kRootScope, {}), ports_section("Inputs", model.inputs),
           ports_section("Outputs", model.outputs),
           known.stage == nullptr ? parameters_section(known, kRootScope) : Section{}}};
}

}  // namespace

Details describe(const DetailSources& known, const Selection& selection) {
  const Origins& origins = known.model.origins;
  for (const StageIndex* stage : {known.stage, known.source}) {
    const StageIndex::Entry* entry = stage != nullptr ? selection.focused_in(*stage) : nullptr;
    if (entry != nullptr) return describe_node(known, *stage, *entry);
  }
  if (selection.empty() || selection == Selection::of(kRootScope)) return describe_model(known);
  const Coverage coverage(origins, selection);
  const size_t layers = selection.scopes.size() + selection.calls.size();
  if (layers == 0) {
    const bool is_one = selection.spans.size() == 1;
    return {
        is_one ? origins[selection.spans.front()].source : plural(std::ssize(selection.spans), "source op"),
        {},
        {time_section(known, coverage), accuracy_section(known, coverage),
         origins_section(known, selection.spans), ops_section(known, coverage)}};
  }
  if (layers > 1 || !selection.spans.empty()) {
    return {plural(static_cast<int64_t>(layers), "layer"),
            selection.spans.empty() ? "" : "and " + plural(std::ssize(selection.spans), "source op"),
            {time_section(known, coverage), accuracy_section(known, coverage), ops_section(known, coverage)}};
  }
  if (selection.calls.empty()) return describe_layer(known, coverage, selection.scopes.front(), {});
  return describe_layer(known, coverage, origins[selection.calls.front()].scope, selection.calls.front());
}

}  // namespace spanlight::ui
