#include "core/protocol/profile_files.h"

#include <map>
#include <nlohmann/json.hpp>

#include "core/analysis/time_groups.h"
#include "core/protocol/span_names.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr int kFormat = 1;
constexpr double kMicrosecondsPerMillisecond = 1000;

std::string copy_name(const CopyProfile& copy) { return cat(copy.from, " to ", copy.to); }

std::string text_cell(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0;
  if (!is_formula && text.find_first_of(",\"\r\n") == std::string_view::npos) return std::string(text);
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

Json track_name(int track, const std::string& name) {
  return {{"name", "thread_name"}, {"ph", "M"}, {"pid", 1}, {"tid", track}, {"args", {{"name", name}}}};
}

Json arena_counter(double milliseconds, int64_t bytes) {
  return {{"name", "arena"},
          {"ph", "C"},
          {"pid", 1},
          {"ts", milliseconds * kMicrosecondsPerMillisecond},
          {"args", {{"bytes", bytes}}}};
}

Json group_json(const TimeGroup& group) {
  return {{"name", group.name},
          {"members", group.members},
          {"median_ms", group.median_ms},
          {"floor_ms", group.floor_ms},
          {"estimated", group.is_estimate}};
}

Json finding_json(const Finding& finding, const RunReport& report) {
  Json json{{"kind", finding.kind},     {"title", finding.title},     {"cause", finding.cause},
            {"place", finding.place},   {"time_ms", finding.time_ms}, {"gain_ms", finding.gain_ms},
            {"kernels", Json::array()}, {"remedies", Json::array()}};
  for (const size_t kernel : finding.kernels) json["kernels"].push_back(report.kernels[kernel].name);
  for (const RuleEdit& edit : finding.edits)
    json["remedies"].push_back({{"flags", edit.flags}, {"gain_ms", edit.gain_ms}});
  return json;
}

}  // namespace

void name_machine(Json& json, const WorkerMachine& machine) {
  if (!machine.host.empty()) json["host"] = machine.host;
  if (!machine.launcher.empty()) json["launcher"] = machine.launcher;
}

std::string profile_csv(const Origins& origins, const RunReport& report, SpanNaming naming) {
  constexpr int kDecimals = 6;
  double total = 0;
  for (const KernelProfile& kernel : report.kernels) total += kernel.median_ms;
  std::string text =
      "kind,name,device,backend,median_ms,p90_ms,share,gflops_per_s,flops,bytes,ops,operands,results,"
      "spans,precision,instructions,gb_per_s,floor_ms,bound\r\n";
  const auto add_row = [&](const std::vector<std::string>& cells) { text += join(cells, ",") + "\r\n"; };
  const auto list_cell = [](const std::vector<std::string>& parts) { return text_cell(join(parts, " ")); };
  for (const KernelProfile& kernel : report.kernels) {
    add_row({"kernel", text_cell(kernel.name), text_cell(kernel.device), to_string(kernel.backend),
             fixed(kernel.median_ms, kDecimals), fixed(kernel.p90_ms, kDecimals),
             total > 0 ? fixed(kernel.median_ms / total, kDecimals) : "",
             flops_rate(kernel) > 0 ? fixed(flops_rate(kernel) / 1e9, 3) : "", cat(kernel.flops),
             cat(kernel.bytes), list_cell(kernel.ops), list_cell(kernel.operand_types),
             list_cell(kernel.result_types), list_cell(span_names(kernel.spans, origins, naming)),
             text_cell(kernel.precision), text_cell(kernel.instructions), fixed(bytes_rate(kernel) / 1e9, 3),
             fixed(kernel.floor_ms, kDecimals), to_string(kernel.bound)});
  }
  for (const CopyProfile& copy : report.copies) {
    add_row({"copy", text_cell(copy_name(copy)), text_cell(copy.to), "", fixed(copy.median_ms, kDecimals),
             fixed(copy.p90_ms, kDecimals), "", "", "", cat(copy.bytes), "", "", "",
             list_cell(span_names(copy.spans, origins, naming)), "", "", "", "", ""});
  }
  return text;
}

Json run_json(const Origins& origins, const RunReport& report, SpanNaming naming,
              const ModelOptions& options) {
  Json json;
  json["format"] = kFormat;
  name_machine(json, machine_of(options));
  json.update(Json(report));
  for (const char* internal : {"layers", "fused_kernels", "file_digest", "machine"}) json.erase(internal);
  json["steady"] = report.is_steady();
  for (size_t index = 0; index < report.kernels.size(); ++index) {
    Json& entry = json["kernels"][index];
    name_spans(entry, report.kernels[index].spans, origins, naming);
    entry["gb_per_s"] = bytes_rate(report.kernels[index]) / 1e9;
    for (const char* internal : {"shares", "work"}) entry.erase(internal);
  }
  for (size_t index = 0; index < report.copies.size(); ++index) {
    name_spans(json["copies"][index], report.copies[index].spans, origins, naming);
    json["copies"][index].erase("source");
  }
  for (const Grouping grouping : kGroupings) {
    Json& groups = json["groups"][to_string(grouping)] = Json::array();
    for (const TimeGroup& group : time_groups(origins, report, grouping)) groups.push_back(group_json(group));
  }
  json["findings"] = Json::array();
  for (const Finding& finding : find_causes(origins, report, options))
    json["findings"].push_back(finding_json(finding, report));
  return json;
}

std::string profile_json(const Origins& origins, const RunReport& report, SpanNaming naming,
                         const ModelOptions& options) {
  Json json = run_json(origins, report, naming, options);
  for (size_t index = 0; index < report.kernels.size(); ++index) {
    Json& shares = json["kernels"][index]["shares"] = Json::array();
    for (const Share& share : report.kernels[index].shares)
      shares.push_back({{"span", origins.name(share.span, naming)}, {"fraction", share.fraction}});
  }
  json["layers"] = Json::array();
  for (const LayerTime& layer : layer_times(origins, report)) {
    json["layers"].push_back({{"path", layer.path},
                              {"median_ms", layer.median_ms},
                              {"spread_ms", layer.spread_ms},
                              {"estimated", layer.is_estimate}});
  }
  return dump(json) + '\n';
}

std::string profile_trace(const Origins& origins, const RunReport& report, SpanNaming naming) {
  std::string text = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";
  const std::string process = report.machine.empty() ? "Spanlight" : "Spanlight on " + report.machine;
  text += dump({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", process}}}});
  const auto add = [&](const Json& event) { text += ",\n" + dump(event); };
  std::map<std::string, int> tracks;
  const auto track_of = [&](const std::string& name) {
    const auto [entry, is_new] = tracks.try_emplace(name, tracks.size() + 1);
    if (is_new) add(track_name(entry->second, name));
    return entry->second;
  };
  for (const TimelineEvent& event : report.timeline.events) {
    Json slice{{"ph", "X"},
               {"pid", 1},
               {"ts", event.start_ms * kMicrosecondsPerMillisecond},
               {"dur", event.length_ms * kMicrosecondsPerMillisecond}};
    if (event.is_copy) {
      const CopyProfile& copy = report.copies.at(event.index);
      slice.update({{"name", copy_name(copy)}, {"cat", "copy"}, {"tid", track_of("copies")}});
      slice["args"] = {{"bytes", copy.bytes}, {"spans", join(span_names(copy.spans, origins, naming), ", ")}};
    } else {
      const KernelProfile& kernel = report.kernels.at(event.index);
      slice.update({{"name", kernel.name}, {"cat", "kernel"}, {"tid", track_of(kernel.device)}});
      slice["args"] = {{"spans", join(span_names(kernel.spans, origins, naming), ", ")},
                       {"backend", to_string(kernel.backend)},
                       {"precision", kernel.precision},
                       {"instructions", kernel.instructions},
                       {"operands", join(kernel.operand_types, ", ")},
                       {"results", join(kernel.result_types, ", ")},
                       {"flops", kernel.flops},
                       {"bytes", kernel.bytes}};
    }
    add(slice);
    add(arena_counter(event.start_ms, event.arena_bytes));
  }
  add(arena_counter(report.timeline.length_ms, 0));
  return text + "\n]}\n";
}

}  // namespace spanlight
