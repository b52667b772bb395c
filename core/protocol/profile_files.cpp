#include "core/protocol/profile_files.h"

#include <map>
#include <nlohmann/json.hpp>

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

}  // namespace

std::string profile_csv(const Origins& origins, const RunReport& report, SpanNaming naming) {
  constexpr int kDecimals = 6;
  double total = 0;
  for (const KernelProfile& kernel : report.kernels) total += kernel.median_ms;
  std::string text =
      "kind,name,device,backend,median_ms,p90_ms,share,gflops_per_s,flops,bytes,ops,operands,results,"
      "spans,precision,instructions\r\n";
  const auto add_row = [&](const std::vector<std::string>& cells) { text += join(cells, ",") + "\r\n"; };
  const auto list_cell = [](const std::vector<std::string>& parts) { return text_cell(join(parts, " ")); };
  for (const KernelProfile& kernel : report.kernels) {
    add_row({"kernel", text_cell(kernel.name), text_cell(kernel.device), to_string(kernel.backend),
             fixed(kernel.median_ms, kDecimals), fixed(kernel.p90_ms, kDecimals),
             total > 0 ? fixed(kernel.median_ms / total, kDecimals) : "",
             flops_rate(kernel) > 0 ? fixed(flops_rate(kernel) / 1e9, 3) : "", cat(kernel.flops),
             cat(kernel.bytes), list_cell(kernel.ops), list_cell(kernel.operand_types),
             list_cell(kernel.result_types), list_cell(span_names(kernel.spans, origins, naming)),
             text_cell(kernel.precision), text_cell(kernel.instructions)});
  }
  for (const CopyProfile& copy : report.copies) {
    add_row({"copy", text_cell(copy_name(copy)), text_cell(copy.to), "", fixed(copy.median_ms, kDecimals),
             fixed(copy.p90_ms, kDecimals), "", "", "", cat(copy.bytes), "", "", "",
             list_cell(span_names(copy.spans, origins, naming)), "", ""});
  }
  return text;
}

std::string profile_json(const Origins& origins, const RunReport& report, SpanNaming naming) {
  Json json;
  json["format"] = kFormat;
  json.update(Json(report));
  for (size_t index = 0; index < report.kernels.size(); ++index) {
    const KernelProfile& kernel = report.kernels[index];
    Json& entry = json["kernels"][index];
    name_spans(entry, kernel.spans, origins, naming);
    for (size_t share = 0; share < kernel.shares.size(); ++share)
      entry["shares"][share]["span"] = origins.name(kernel.shares[share].span, naming);
  }
  for (size_t index = 0; index < report.copies.size(); ++index)
    name_spans(json["copies"][index], report.copies[index].spans, origins, naming);
  json["layers"] = Json::array();
  for (const LayerTime& layer : layer_times(origins, report)) {
    json["layers"].push_back(
        {{"path", layer.path}, {"median_ms", layer.median_ms}, {"spread_ms", layer.spread_ms}});
  }
  return dump(json) + '\n';
}

std::string profile_trace(const Origins& origins, const RunReport& report, SpanNaming naming) {
  std::string text = "{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n";
  text += dump({{"name", "process_name"}, {"ph", "M"}, {"pid", 1}, {"args", {{"name", "Spanlight"}}}});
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
